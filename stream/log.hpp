#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "stream/record.hpp"
#include "stream/wakeup.hpp"

namespace freshet::stream {

/// The log could not do something, and may be able to later. A write may have happened all the same.
struct LogError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Waiting will not help: a wrong password, a missing right, or a topic that is set up unsafely.
struct LogRefusal : LogError {
  using LogError::LogError;
};

struct Partition {
  std::string topic;
  int number = 0;
  auto operator<=>(const Partition&) const = default;
};

struct Position {
  Partition partition;
  std::int64_t offset = 0;
};

/// The first offset that a partition still holds, and the one after its last committed record.
/// Offsets rise, but need not be consecutive.
struct Extent {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

struct Outgoing {
  int partition = 0;
  std::string_view key;
  std::string_view value;
};

struct Fetch {
  std::span<const Record> records;
  std::int64_t next_offset = 0;  ///< All below this has now been delivered.
  std::int64_t end_offset = 0;   ///< The partition's end, as last seen.
  bool at_end = false;           ///< Nothing more is known to be on its way. `Log::ends` knows for sure.
  bool lost = false;             ///< Reading has broken off: the partition may be trimmed, gone or made anew.
  std::shared_ptr<const void> storage{};  ///< The records are valid while this is held, on any thread.
};

/// A reader may go on into a new topic of the same name, but no sooner than this after the old one's end.
constexpr std::int64_t kPauseAfterLossMs = 500;

/// Reads the committed records of some partitions, each through a bounded queue. For one thread.
class Reader {
 public:
  virtual ~Reader() = default;
  /// What has arrived, without waiting. `index` is the partition's place among those given to `Log::read`.
  virtual Fetch fetch(std::size_t index) = 0;
};

/// Every topic that can be written takes a record whose key and value have this many bytes.
constexpr std::size_t kLeastRecordLimit = std::size_t{255} << 10;
/// No record is larger than this, which is what Kafka allows by default.
constexpr std::size_t kUsualRecordLimit = 999'000;

/// Writes transactions. After any LogError it must be dropped. For one thread.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void write(const std::string& topic, std::span<const Outgoing> records) = 0;
  /// Makes all that was written since the last commit durable and visible, or none of it.
  virtual void commit() = 0;
  /// The least `Log::record_limit` of its topics, which holds for all of them.
  [[nodiscard]] virtual std::size_t record_limit() const { return kUsualRecordLimit; }
};

struct Assignment {
  std::uint64_t round = 0;  ///< Rises with each assignment.
  bool current = false;     ///< False while the group may be handing the partitions to others.
  std::vector<Partition> partitions;
};

/// A member of the group that hands out partitions. It leaves when destroyed. Thread-safe.
class Membership {
 public:
  virtual ~Membership() = default;
  [[nodiscard]] virtual Assignment assignment() const = 0;
  /// Asks for a round after `round`, unless one has come or been asked for.
  virtual void renew(std::uint64_t round) = 0;
  /// Asks for partitions of these topics instead, in a new round. There must be at least one.
  virtual void subscribe(std::vector<std::string> topics) = 0;
};

struct GroupOptions {
  std::string group;
  std::vector<std::string> topics;
  std::string label;  ///< Shown to the other members.
  std::int64_t session_timeout_ms = 0;
};

struct Member {
  std::string label;
  std::vector<Partition> partitions;
};

enum class Retention { until_trimmed, log_default };

/// Partitioned topics of records, with transactions. Thread-safe, and throws LogError.
/// It outlives the readers, writers and memberships that it makes.
class Log {
 public:
  virtual ~Log() = default;

  /// Names the cluster or the database.
  virtual std::string identity() = 0;
  /// 0 if there is no such topic.
  virtual int partition_count(const std::string& topic) = 0;
  /// Tells a topic from an earlier one of its name, here or on another cluster. Empty if there is none.
  virtual std::string topic_id(const std::string& topic) {
    return partition_count(topic) == 0 ? "" : identity();
  }
  /// Creates the topic, or grows it to `partitions`; with 0, any number will do. Returns how many it has.
  virtual int ensure_topic(const std::string& topic, int partitions, Retention retention) = 0;
  /// Throws if `ensure_topic` would be refused, and changes nothing.
  virtual void check_topic(const std::string& /*topic*/, Retention /*retention*/) {}
  /// Throws if a new state topic could not be written or trimmed. It tries one of this name, and deletes it.
  virtual void check_new_topic(const std::string& /*name*/) {}
  /// Throws LogRefusal if the topic may not be trimmed, and changes nothing.
  virtual void check_trim(const std::string& /*topic*/) {}
  /// The most bytes that a record's key and value may have together.
  virtual std::size_t record_limit(const std::string& /*topic*/) { return kUsualRecordLimit; }

  virtual Extent extent(const Partition& partition) = 0;
  /// Each partition's `high`, as it is now. Unlike `extent`, it does not retry.
  virtual std::vector<std::int64_t> ends(const std::vector<Partition>& partitions) {
    std::vector<std::int64_t> offsets;
    offsets.reserve(partitions.size());
    for (const Partition& partition : partitions) offsets.push_back(extent(partition).high);
    return offsets;
  }
  /// Drops the records below a position.
  virtual void trim(const Position& position) = 0;
  /// Empties the records that `unwanted` picks, on a log whose default retention has no limit of time.
  virtual void redact(const std::string& /*topic*/, const std::function<bool(const Record&)>& /*unwanted*/) {}

  /// `wakeup` must outlive the reader, and is notified when a partition may have something new.
  virtual std::unique_ptr<Reader> read(const std::vector<Position>& positions, Wakeup& wakeup) = 0;
  /// Settles the open transaction of any earlier writer of that name, and stops it for good. The new one may
  /// write to `topics`.
  virtual std::unique_ptr<Writer> fence(const std::string& writer,
                                        const std::vector<std::string>& topics) = 0;
  /// Returns once the records are durable, with the last offset written in each partition.
  virtual std::map<int, std::int64_t> append(const std::string& topic, std::span<const Outgoing> records) = 0;

  /// `changed` is called on any thread after each new assignment.
  virtual std::unique_ptr<Membership> join(const GroupOptions& options, std::function<void()> changed) = 0;
  virtual std::vector<Member> members(const std::string& group) = 0;
  /// Tells lag tools how far a group has read. It neither waits nor fails.
  virtual void report_progress(const std::string& /*group*/, const std::vector<Position>& /*positions*/) {}

  /// The process is stopping: calls that would retry for long now give up.
  virtual void stop_retrying() {}
};

}  // namespace freshet::stream
