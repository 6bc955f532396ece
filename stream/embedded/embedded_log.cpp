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
      cursors_.emplace_back().next = position;
      partitions.insert(position.partition);
    }
    store_.watch(this, std::move(partitions), wakeup);
  }
  ~EmbeddedReader() override { store_.unwatch(this); }

  Fetch fetch(std::size_t index) override {
    constexpr std::size_t kMostRecords = 256;
    Cursor& cursor = cursors_[index];
    std::int64_t& next = cursor.next.offset;
    const Store::Shelf shelf = store_.shelf(cursor.next.partition);
    if (cursor.unread.empty() && next >= shelf.extent.low && next < shelf.extent.high) load(cursor, shelf);
    const auto records = cursor.unread.first(std::min(kMostRecords, cursor.unread.size()));
    cursor.unread = cursor.unread.subspan(records.size());
    next += std::ssize(records);
    const bool at_end = next == shelf.extent.high;
    return {records, next, shelf.extent.high, at_end, records.empty() && !at_end, cursor.loaded};
  }

 private:
  struct Loaded {
    std::deque<std::string> runs;
    std::vector<Record> records;
  };
  struct Cursor {
    Position next;
    std::shared_ptr<Loaded> loaded;
    std::span<const Record> unread;
  };

  void load(Cursor& cursor, const Store::Shelf& shelf) {
    constexpr std::size_t kEnoughBytes = std::size_t{64} << 10;
    cursor.loaded = std::make_shared<Loaded>();
    std::deque<std::string>& runs = cursor.loaded->runs;
    std::vector<Record>& records = cursor.loaded->records;
    std::size_t bytes = 0;
    database_.run(
        "SELECT records, first_offset, time_ms FROM runs "
        "WHERE partition_id = ? AND end_offset > ? AND end_offset <= ? ORDER BY end_offset",
        {shelf.id, cursor.next.offset, shelf.extent.high}, [&](sqlite::Row row) {
          // After a gap nothing is delivered, which reads as lost.
          if (row.integer(1) > (records.empty() ? cursor.next.offset : records.back().offset + 1))
            return false;
          Runs::unpack(runs.emplace_back(row.bytes(0)), row.integer(1), row.integer(2), records);
          return (bytes += runs.back().size()) < kEnoughBytes;
        });
    cursor.unread = {std::ranges::lower_bound(records, cursor.next.offset, {}, &Record::offset),
                     records.end()};
  }

  sqlite::Database database_;
  Store& store_;
  std::deque<Cursor> cursors_;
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

/// The only member gets every partition, again whenever it asks.
class SoleMembership final : public Membership {
 public:
  SoleMembership(const Store& store, const std::vector<std::string>& topics) : store_(store) {
    assign(topics);
  }

  [[nodiscard]] Assignment assignment() const override {
    const std::scoped_lock lock(mutex_);
    return assignment_;
  }
  void renew(std::uint64_t round) override {
    const std::scoped_lock lock(mutex_);
    if (round == assignment_.round) ++assignment_.round;
  }
  void subscribe(std::vector<std::string> topics) override { assign(topics); }

 private:
  void assign(const std::vector<std::string>& topics) {
    const std::scoped_lock lock(mutex_);
    assignment_ = {assignment_.round + 1, true, {}};
    for (const std::string& topic : topics) {
      for (int number = 0; number < store_.partition_count(topic); ++number)
        assignment_.partitions.push_back({topic, number});
    }
  }

  const Store& store_;
  mutable std::mutex mutex_;
  Assignment assignment_;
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
  void redact(const std::string& topic, const std::function<bool(const Record&)>& unwanted) override {
    for (int number = 0; number < partition_count(topic); ++number) store_.redact({topic, number}, unwanted);
  }

  std::unique_ptr<Reader> read(const std::vector<Position>& positions, Wakeup& wakeup) override {
    return std::make_unique<EmbeddedReader>(path_, store_, positions, wakeup);
  }

  std::unique_ptr<Writer> fence(const std::string& writer, const std::vector<std::string>&) override {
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
    auto membership = std::make_unique<SoleMembership>(store_, options.topics);
    const std::scoped_lock lock(mutex_);
    members_[options.group] = {{options.label, membership->assignment().partitions}};
    return membership;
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
