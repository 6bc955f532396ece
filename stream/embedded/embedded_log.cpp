#include "stream/embedded/embedded_log.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "stream/embedded/store.hpp"

namespace freshet::stream {
namespace {

using embedded::Runs;
using embedded::Store;

class EmbeddedReader final : public Reader {
 public:
  EmbeddedReader(const std::filesystem::path& path, Store& store, const std::vector<Position>& positions,
                 Wakeup& wakeup)
      : database_(path), store_(store) {
    std::set<Partition> partitions;
    for (const Position& position : positions) {
      lanes_.emplace_back().next = position;
      partitions.insert(position.partition);
    }
    store_.watch(this, std::move(partitions), wakeup);
  }
  ~EmbeddedReader() override { store_.unwatch(this); }

  Fetch fetch(std::size_t number) override {
    constexpr std::size_t kMostRecords = 256;
    Lane& lane = lanes_[number];
    std::int64_t& next = lane.next.offset;
    const Store::Shelf shelf = store_.shelf(lane.next.partition);
    if (lane.unread.empty() && next >= shelf.extent.low && next < shelf.extent.high) load(lane, shelf);
    const auto records = lane.unread.first(std::min(kMostRecords, lane.unread.size()));
    lane.unread = lane.unread.subspan(records.size());
    next += std::ssize(records);
    return {records, next, shelf.extent.high, next == shelf.extent.high,
            records.empty() && next != shelf.extent.high};
  }

 private:
  struct Lane {
    Position next;
    std::deque<std::string> runs;
    std::vector<Record> records;
    std::span<const Record> unread;
  };

  void load(Lane& lane, const Store::Shelf& shelf) {
    constexpr std::size_t kEnoughBytes = std::size_t{64} << 10;
    lane.runs.clear();
    lane.records.clear();
    std::size_t bytes = 0;
    database_.run(
        "SELECT records, first_offset, time_ms FROM runs WHERE partition_id = ? AND end_offset > ? AND "
        "end_offset <= ? "
        "ORDER BY end_offset",
        {shelf.id, lane.next.offset, shelf.extent.high}, [&](sqlite::Row row) {
          // After a gap nothing is delivered, which reads as lost.
          if (row.integer(1) > (lane.records.empty() ? lane.next.offset : lane.records.back().offset + 1))
            return false;
          Runs::unpack(lane.runs.emplace_back(row.bytes(0)), row.integer(1), row.integer(2), lane.records);
          return (bytes += lane.runs.back().size()) < kEnoughBytes;
        });
    lane.unread = {std::ranges::lower_bound(lane.records, lane.next.offset, {}, &Record::offset),
                   lane.records.end()};
  }

  sqlite::Database database_;
  Store& store_;
  std::deque<Lane> lanes_;
};

/// Holds a transaction in memory until it commits.
class EmbeddedWriter final : public Writer {
 public:
  EmbeddedWriter(Store& store, std::atomic<std::uint64_t>& latest)
      : store_(store), latest_(latest), epoch_(++latest) {}

  void write(const std::string& topic, std::span<const Outgoing> records) override {
    runs_.add(topic, records);
  }

  void commit() override {
    if (latest_ != epoch_) throw LogError("cannot commit: fenced by a newer writer");
    if (!runs_.by_partition().empty()) store_.store(std::exchange(runs_, {}));
  }

 private:
  Store& store_;
  std::atomic<std::uint64_t>& latest_;
  std::uint64_t epoch_;
  Runs runs_;
};

/// The only member gets everything, again whenever it asks.
class SoleMembership final : public Membership {
 public:
  explicit SoleMembership(std::vector<Partition> partitions) : partitions_(std::move(partitions)) {}
  [[nodiscard]] Assignment assignment() const override { return {round_, true, partitions_}; }
  void renew(std::uint64_t round) override { round_.compare_exchange_strong(round, round + 1); }

 private:
  std::vector<Partition> partitions_;
  std::atomic<std::uint64_t> round_ = 1;
};

class EmbeddedLog final : public Log {
 public:
  EmbeddedLog(const std::filesystem::path& path, std::int64_t retained_bytes)
      : path_(path), retained_bytes_(retained_bytes), store_(path) {}

  std::string identity() override { return store_.identity(); }
  int partition_count(const std::string& topic) override { return store_.partition_count(topic); }
  int ensure_topic(const std::string& topic, int partitions, Retention retention) override {
    store_.grow(topic, std::max(partitions, 1), retention == Retention::log_default ? retained_bytes_ : 0);
    return partition_count(topic);
  }
  Extent extent(const Partition& partition) override { return store_.shelf(partition).extent; }
  void trim(const Position& position) override { store_.trim(position); }

  std::unique_ptr<Reader> read(const std::vector<Position>& lanes, Wakeup& wakeup) override {
    return std::make_unique<EmbeddedReader>(path_, store_, lanes, wakeup);
  }

  std::unique_ptr<Writer> fence(const std::string& writer) override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<EmbeddedWriter>(store_, epochs_[writer]);
  }

  std::map<int, std::int64_t> append(const std::string& topic, std::span<const Outgoing> records) override {
    Runs runs;
    runs.add(topic, records);
    std::map<int, std::int64_t> last_offsets;
    for (const auto& [partition, offset] : store_.store(runs)) last_offsets[partition.number] = offset;
    return last_offsets;
  }

  std::unique_ptr<Membership> join(const GroupOptions& options, std::function<void()>) override {
    Member member{options.label, {}};
    for (const std::string& topic : options.topics) {
      for (int number = 0; number < partition_count(topic); ++number)
        member.partitions.push_back({topic, number});
    }
    const std::scoped_lock lock(mutex_);
    members_[options.group] = {member};
    return std::make_unique<SoleMembership>(member.partitions);
  }

  std::vector<Member> members(const std::string& group) override {
    const std::scoped_lock lock(mutex_);
    return members_[group];
  }

 private:
  std::filesystem::path path_;
  std::int64_t retained_bytes_;
  Store store_;
  std::mutex mutex_;
  std::map<std::string, std::atomic<std::uint64_t>> epochs_;
  std::map<std::string, std::vector<Member>> members_;
};

}  // namespace

std::unique_ptr<Log> open_embedded_log(const std::filesystem::path& path, std::int64_t retained_bytes) {
  return std::make_unique<EmbeddedLog>(path, retained_bytes);
}

}  // namespace freshet::stream
