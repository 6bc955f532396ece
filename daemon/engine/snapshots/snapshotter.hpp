#pragma once

#include "daemon/engine/journal/transaction.hpp"
#include "daemon/engine/snapshots/trimmer.hpp"

namespace freshet::engine {

/// Decides when an owner takes snapshots, and writes them beside the learning. For the shard's thread. Throws
/// LogError if the writer fails.
class Snapshotter {
 public:
  /// `replay_seconds` is what replaying the journal since the last snapshot has cost.
  Snapshotter(const Storage& storage, const GuardedState& state, stream::Writer& writer,
              double replay_seconds);

  /// Starts or concludes a snapshot or a trim if it is time.
  void tend(Transaction& transaction, std::int64_t now_ms);
  /// Concludes the work under way, and takes the snapshot that a user has asked for.
  void settle(Transaction& transaction);

  /// Followers could not reach this state from the snapshots that there are, so another is taken at once.
  void supersede() { superseded_ = true; }
  [[nodiscard]] bool superseded() const { return superseded_; }
  void add_work(double seconds) { work_seconds_ += seconds; }
  /// Learning has copied so many of a snapshot's pages that it should slow down until they are written.
  [[nodiscard]] bool throttled() const;

  [[nodiscard]] const Manifests& manifests() const { return manifests_; }
  /// Takes note of manifests that were committed with a restart.
  void adopt(Manifests manifests);
  /// Snapshots and trims that have failed since the last call.
  std::uint64_t take_failures() { return std::exchange(failures_, 0); }

 private:
  struct Written {
    Manifest manifest;
    Trimmer::Ends ends;
    double seconds;
  };

  [[nodiscard]] bool due(std::int64_t now_ms) const;
  [[nodiscard]] bool holds_overdue_erasure(const Manifest& manifest, std::int64_t now_ms) const;
  [[nodiscard]] std::int64_t saved_chunks_end() const;
  void start(Transaction& transaction, std::int64_t now_ms);
  Written write(ShardState state, const Manifest& manifest);
  void conclude(Transaction& transaction);
  void thin_out(Manifests& manifests) const;
  void finish_trim() { failures_ += trimmer_.finish() ? 0 : 1; }

  const Storage& storage_;
  const GuardedState& state_;
  stream::Writer& writer_;
  Manifests manifests_;
  Trimmer trimmer_;
  bool superseded_ = false;
  double work_seconds_;  // What replaying the journal since the last snapshot would take.
  double last_write_seconds_ = 0;
  std::int64_t retry_at_ms_ = 0;
  std::uint64_t failures_ = 0;
  std::int64_t saving_id_ = 0;  // Of the snapshot under way, if a user asked for it.
  /// While pages are shared with a snapshot: the page balance of the shard's thread at which to slow down.
  std::atomic<std::int64_t> page_budget_ = kNoBudget;
  std::future<Written> writing_;

  static constexpr std::int64_t kNoBudget = std::numeric_limits<std::int64_t>::max();
};

}  // namespace freshet::engine
