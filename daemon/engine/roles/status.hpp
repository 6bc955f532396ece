#pragma once

#include <atomic>
#include <condition_variable>

#include "daemon/engine/snapshots/storage.hpp"

namespace freshet::engine {

struct ShardStatus {
  enum class Role { none, follower, owner };
  /// Why this instance neither owns nor follows the shard.
  enum class Unfit { no, too_large, too_new };

  Role role = Role::none;
  Unfit unfit = Unfit::no;
  bool ready = false;               ///< The state is there, and caught up with the journal.
  std::string problem;              ///< Why it does not learn or follow, if something is wrong.
  std::optional<JournalHead> head;  ///< While it is ready.
  std::uint64_t generation = 0;
  std::vector<std::string> missing_topics;
  std::int64_t lag = 0;  ///< Input records for an owner, and journal records for a follower.
  std::int64_t inbox_done = 0;
  std::int64_t snapshot_ms = 0;
  bool saving = false;  ///< A snapshot that a user asked for has yet to be written.
  std::uint64_t snapshot_failures = 0;
  std::uint64_t recoveries = 0;
  std::uint64_t divergences = 0;
};

/// Where a shard's thread tells all others how it is doing, without their waiting for it. Thread-safe.
class StatusBoard {
 public:
  /// Both must outlive it.
  StatusBoard(const Options& options, const ShardId& shard) : options_(options), shard_(shard) { beat(); }

  /// A shard whose thread has not been heard from for too long has that as its problem.
  [[nodiscard]] ShardStatus get() const;
  void update(const std::function<void(ShardStatus&)>& change);
  /// Logs a problem when it is new. An empty one says that all is well again.
  void set_problem(const std::string& problem);

  /// Shows that the shard's work gets on.
  void beat() { beat_ms_ = options_.clock(); }
  [[nodiscard]] std::int64_t silent_ms() const { return options_.clock() - beat_ms_; }

  /// Whether the answers came to reflect the inbox's record at `offset` in time.
  bool await_inbox(std::int64_t offset, std::chrono::steady_clock::time_point deadline) const;
  /// Ends all waiting, now and from now on.
  void close();
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  const Options& options_;
  const ShardId& shard_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  ShardStatus status_;
  std::atomic<std::int64_t> beat_ms_;
  std::atomic<bool> closed_ = false;
};

}  // namespace freshet::engine
