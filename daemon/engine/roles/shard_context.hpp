#pragma once

#include <condition_variable>

#include "daemon/engine/snapshots/data_folder.hpp"
#include "daemon/engine/snapshots/snapshot_store.hpp"
#include "stream/fair_lock.hpp"

namespace freshet::engine {

/// A promise cannot be kept. The message says why, and how to go on.
struct Halt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Hears of each commit, on the shard's thread.
class Observer {
 public:
  struct Commit {
    const Counts& before;
    const Counts& after;
    double seconds;
    std::span<const double> latency_seconds;  ///< From a sample of the events' records to their commit.
  };

  virtual ~Observer() = default;
  virtual void committed(const std::string& model, const Commit& commit) = 0;
};

struct ShardStatus {
  enum class Role { idle, follower, owner };
  Role role = Role::idle;
  bool whole = false;   ///< The state is there, and caught up with the journal.
  std::string problem;  ///< Why it does not learn or follow, if something is wrong.
  std::vector<std::string> missing_topics;
  std::int64_t lag = 0;  ///< Input records for an owner, and journal records for a follower.
  std::int64_t inbox_done = 0;
  std::int64_t snapshot_ms = 0;
  std::uint64_t snapshot_failures = 0;
  std::uint64_t recoveries = 0;
};

/// What the parts of one shard share. Only the shard's own thread changes it.
class ShardContext {
 public:
  ShardContext(stream::Log& shared_log, const Options& shared_options, SpecPointer configured, int number,
               int count, Observer* commit_observer);

  /// These three are thread-safe.
  [[nodiscard]] bool whole() const { return whole_; }
  [[nodiscard]] ShardStatus status() const;
  bool await_inbox(std::int64_t offset, std::chrono::steady_clock::time_point deadline) const;

  void update_status(const std::function<void(ShardStatus&)>& change);
  /// Logs a problem when it is new. An empty one says that all is well again.
  void set_problem(const std::string& problem);
  void replace_state(std::unique_ptr<ShardState> replacement);

  stream::Log& log;
  const Options& options;
  const SpecPointer spec;  ///< This instance's settings. Those in force are the state's.
  const int shard;
  const int shards;
  Observer* const observer;
  const std::string label;  ///< For messages.
  const Topics topics;
  const stream::Partition journal;
  std::atomic<bool> stopping = false;
  const SnapshotStore snapshots;
  const SnapshotFile file;
  stream::Wakeup wakeup;
  mutable std::atomic<std::int64_t> last_posted =
      0;  ///< The inbox offset that posting has reached. Any thread sets it.

  /// The shard's thread holds this to change the state, and any other to read it.
  mutable stream::FairLock lock;
  std::unique_ptr<ShardState> state;

 private:
  mutable std::mutex status_mutex_;
  mutable std::condition_variable status_changed_;
  ShardStatus status_;
  std::atomic<bool> whole_ = false;
};

}  // namespace freshet::engine
