// GET predictions and GET rejected: pages of a model's output topics.

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "daemon/http/route.hpp"
#include "online_models/core/json_writer.hpp"

namespace freshet::http {
namespace {

constexpr std::size_t kLargestPageBytes = std::size_t{16} << 20;
/// A page is held in a buffer that doubles, and then copied.
constexpr std::size_t kCopiesOfPage = 4;

/// A cursor is each partition's next offset, joined by dots.
std::vector<std::int64_t> offsets_in(const std::string& cursor) {
  std::vector<std::string> parts;
  if (!cursor.empty()) boost::split(parts, cursor, boost::is_any_of("."));
  std::vector<std::int64_t> offsets;
  try {
    for (const std::string& part : parts)
      offsets.push_back(Request({{"offset", part}}).integer("offset", 0, 0, INT64_MAX));
  } catch (const BadRequest&) {
    throw BadRequest("'after' must be the 'next' of an earlier page");
  }
  return offsets;
}

class Page {
 public:
  Page(const Call& call, const std::string& topic, std::size_t most_bytes)
      : log_(call.service.log()),
        most_bytes_(most_bytes),
        limit_(call.arguments.integer("limit", 100, 1, 10'000)),
        next_(offsets_in(call.arguments.text("after").value_or(""))) {
    const bool from_cursor = !next_.empty();
    const bool newest = !from_cursor && call.arguments.flag("newest", false);
    next_.resize(static_cast<std::size_t>(log_.partition_count(topic)));
    for (int number = 0; number < std::ssize(next_); ++number) {
      const stream::Extent extent = log_.extent({topic, number});
      std::int64_t& next = next_[number];
      if (newest) next = extent.high - std::max<std::int64_t>(2, limit_ / std::ssize(next_));
      gap_ = gap_ || (from_cursor && (next < extent.low || next > extent.high));
      next = std::clamp(next, extent.low, extent.high);
      if (next < extent.high) starts_.push_back({{topic, number}, next});
    }
  }

  std::string read() {
    json_.raw(R"({"records":[)");
    if (!starts_.empty()) read_partitions();
    json_.raw(R"(],"next":)").text(fmt::to_string(fmt::join(next_, ".")));
    return std::string(json_.raw(gap_ ? R"(,"gap":true})" : "}").view());
  }

 private:
  [[nodiscard]] bool full() const { return count_ == limit_ || json_.view().size() > most_bytes_; }

  /// Takes the oldest record first, so that no partition starves.
  void read_partitions() {
    constexpr double kPatienceSeconds = 5;
    stream::Wakeup wakeup;
    const auto reader = log_.read(starts_, wakeup);
    std::vector<stream::Fetch> fetches(starts_.size());
    for (const engine::Stopwatch waited; !full() && waited.seconds() < kPatienceSeconds;) {
      std::optional<std::size_t> oldest;
      bool awaited = false;
      for (std::size_t index = 0; index < starts_.size(); ++index) {
        stream::Fetch& fetch = fetches[index];
        if (fetch.records.empty() && !fetch.at_end && !fetch.lost) fetch = reader->fetch(index);
        if (fetch.records.empty()) {
          next_[starts_[index].partition.number] = fetch.next_offset;
          awaited = awaited || !(fetch.at_end || fetch.lost);
        } else if (!oldest ||
                   fetch.records.front().timestamp_ms < fetches[*oldest].records.front().timestamp_ms) {
          oldest = index;
        }
      }
      if (awaited) {
        wakeup.wait(std::chrono::milliseconds(10));
        continue;
      }
      if (!oldest) return;
      auto& records = fetches[*oldest].records;
      const bool redacted = records.front().value.empty();
      if (!redacted) json_.raw(count_++ == 0 ? "" : ",").raw(records.front().value);
      next_[starts_[*oldest].partition.number] = records.front().offset + 1;
      records = records.subspan(1);
    }
  }

  stream::Log& log_;
  std::size_t most_bytes_;
  std::int64_t limit_;
  std::vector<std::int64_t> next_;
  std::vector<stream::Position> starts_;
  bool gap_ = false;
  std::int64_t count_ = 0;
  JsonWriter json_;
};

Route page_route(const std::string& name, const std::string& summary, std::string engine::Topics::* topic,
                 const settings::HttpSettings& settings) {
  const std::size_t page_bytes =
      std::min<std::size_t>(kLargestPageBytes, settings.request_bytes / 4 / kCopiesOfPage);
  return {"GET",
          name,
          Right::read,
          summary,
          [topic, page_bytes, reader_bytes = settings.reader_bytes](const Call& call) {
            Reply reply(Reply::Work::waits, [=] {
              return Response{200, Page(call, call.model->topics.*topic, page_bytes).read()};
            });
            reply.memory_bytes = kCopiesOfPage * page_bytes + reader_bytes;
            return reply;
          },
          {{"after", Parameter::Type::text,
            "The 'next' of the page before. Without it, the oldest records that are kept."},
           {"newest", Parameter::Type::flag, "Without 'after': begin about a page before the end."},
           {"limit", Parameter::Type::integer, "At most this many records: 1 to 10,000, by default 100."}}};
}

}  // namespace

std::vector<Route> record_routes(const settings::HttpSettings& settings) {
  return {page_route("predictions", "A page of published predictions, and the next cursor",
                     &engine::Topics::predictions, settings),
          page_route("rejected", "A page of rejected events, and the next cursor", &engine::Topics::rejected,
                     settings)};
}

}  // namespace freshet::http
