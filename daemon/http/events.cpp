// POST events.

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "daemon/http/delivery.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::http {
namespace {

/// With more, the body is plainly not events, and would only flood the rejected topic.
constexpr std::size_t kMostRejections = 10'000;
/// Posting faster than the model learns would otherwise grow the inbox without bound.
constexpr std::int64_t kLongestInbox = 10'000'000;
constexpr std::size_t kEventsPerLock = 512;

/// The events of one body, checked and in the inbox's form.
class Posting {
 public:
  explicit Posting(const Call& call)
      : call_(call), spec_(call.model->spec), waiting_(call.model->shards.size()) {
    call.model->shards.front().with_state([&](const engine::ShardState& state) { spec_ = state.spec; });
    stream::read_body(call.message->body, decoder(), now_ms_,
                      [this](const auto& reading, const auto& place) { add(reading, place); });
    for (const engine::Shard& shard : call.model->shards) check_waiting(shard);
    if (starts_.empty() && skipped_ == 0) throw BadRequest("the body holds no event");
    std::ranges::sort(rejected_, {},
                      [](const Json& rejection) { return rejection["index"].get<std::int64_t>(); });
  }

  [[nodiscard]] std::vector<stream::Outgoing> records() const {
    std::vector<stream::Outgoing> records;
    records.reserve(starts_.size());
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const std::size_t end = i + 1 < starts_.size() ? starts_[i + 1].at : text_.view().size();
      records.push_back({starts_[i].shard, "", text_.view().substr(starts_[i].at, end - starts_[i].at)});
    }
    return records;
  }

  [[nodiscard]] Json answer() const {
    Json json{{"accepted", starts_.size() - rejected_.size()}, {"rejected", rejected_}};
    if (skipped_ > 0) json["skipped"] = skipped_;
    return json;
  }

 private:
  struct Start {
    int shard;
    std::size_t at;
  };

  /// Making one costs more than decoding a small body.
  stream::Decoder& decoder() const {
    const bool canonical = call_.arguments.flag("canonical", false);
    thread_local std::map<std::pair<std::string, bool>,
                          std::pair<engine::SpecPointer, std::unique_ptr<stream::Decoder>>>
        decoders;
    auto& [spec, made] = decoders[{spec_->name, canonical}];
    if (std::exchange(spec, spec_) != spec_)
      made = std::make_unique<stream::Decoder>(spec_->kind->fields,
                                               canonical ? engine::canonical_input() : spec_->input);
    return *made;
  }

  void add(const stream::Reading& reading, const stream::Place& place) {
    if (reading.verdict == stream::Reading::Verdict::skipped) {
      ++skipped_;
    } else if (reading.verdict == stream::Reading::Verdict::rejected) {
      reject(0, place.index, {reading.cause, reading.reason, place.original});
    } else {
      const engine::Shard& shard = call_.shard_of(reading.key);
      engine::ArrivalBuffer& buffer = waiting_[shard.context().shard];
      buffer.add(reading, source_, place.index).original = buffer.keep(place.original);
      if (buffer.arrivals().size() == kEventsPerLock) check_waiting(shard);
    }
  }

  void check_waiting(const engine::Shard& shard) {
    const int number = shard.context().shard;
    const auto arrivals = waiting_[number].arrivals();
    if (arrivals.empty()) return;
    if (shard.held() && shard.context().last_posted - shard.context().status().inbox_done > kLongestInbox &&
        shard.context().whole()) {
      throw BadRequest(fmt::format("over {} posted events wait to be learned", kLongestInbox), 503);
    }
    std::vector<std::optional<Refusal>> rejections(arrivals.size());
    const auto check_all = [&](const Model& model, const engine::RecentEventIds* seen) {
      for (std::size_t i = 0; i < arrivals.size(); ++i) {
        const stream::Reading& reading = arrivals[i].reading;
        // A retry may look late by now, but is dropped and not rejected.
        if (seen != nullptr && !reading.event_id.empty() && seen->contains(hash_bytes(reading.event_id)))
          continue;
        rejections[i] = engine::validate(*spec_, {}, model, engine::event_of(reading, now_ms_));
      }
    };
    if (!shard.with_state(
            [&](const engine::ShardState& state) { check_all(*state.model, &state.event_ids); })) {
      check_all(*call_.model->empty, nullptr);
    }
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
      if (rejections[i]) {
        reject(number, arrivals[i].offset,
               {rejections[i]->cause, rejections[i]->reason, arrivals[i].original});
      } else {
        starts_.push_back({number, text_.view().size()});
        engine::write_canonical(text_, spec_->kind->fields, arrivals[i].reading);
      }
    }
    waiting_[number].clear();
  }

  void reject(int shard, std::int64_t index, const engine::inbox::Refused& refused) {
    if (rejected_.size() == kMostRejections) {
      throw BadRequest(fmt::format("over {} events would be rejected, so none is accepted. One reason: {}",
                                   kMostRejections, refused.reason));
    }
    rejected_.push_back({{"index", index}, {"reason", refused.reason}});
    starts_.push_back({shard, text_.view().size()});
    text_.raw(engine::inbox::encode(refused));
  }

  const Call& call_;
  engine::SpecPointer spec_;
  const std::int64_t now_ms_ = engine::wall_clock_ms();
  const engine::Source source_;
  std::deque<engine::ArrivalBuffer> waiting_;
  JsonWriter text_;
  std::vector<Start> starts_;
  std::vector<Json> rejected_;
  std::size_t skipped_ = 0;
};

Response post_events(const Call& call) {
  const bool wait = call.arguments.flag("wait", false);
  const Posting posting(call);
  const Delivery delivery(call, *call.model, posting.records());
  const bool in_time = !wait || delivery.await(std::chrono::steady_clock::now() + kWaitLimit);
  return json_response(posting.answer(), in_time ? 200 : 202);
}

}  // namespace

std::vector<Route> event_routes() {
  return {{"POST",
           "events",
           Right::admin,
           "Learn one event, an array of them, or JSON Lines",
           waiting(post_events),
           {wait_parameter(false),
            {"canonical", Parameter::Type::flag,
             "The events are in canonical form: set the model's input block aside."}},
           Route::Body::events}};
}

}  // namespace freshet::http
