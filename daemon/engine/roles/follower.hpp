#pragma once

#include <set>

#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/roles/memory.hpp"
#include "daemon/engine/roles/status.hpp"

namespace freshet::engine {

/// Brings a shard's state up to its journal's end, and keeps it there. Recovery is following, too. For the
/// shard's thread. Throws LogError, after which the state is still sound, or else anything, after which it is
/// not.
class Follower {
 public:
  /// Goes on from the state if the journal still allows it, and otherwise loads the best snapshot.
  Follower(const Storage& storage, GuardedState& state, StatusBoard& status, Reservation& memory,
           stream::Wakeup& wakeup);

  /// Applies what has arrived. Returns whether there was anything.
  bool step();

  /// It has been at the journal's end. If there is no state even so, none has been written yet.
  [[nodiscard]] bool caught_up() const { return caught_up_; }
  void await_takeover(std::uint64_t token) { awaited_takeover_ = token; }
  [[nodiscard]] bool saw_takeover() const { return awaited_takeover_ == 0; }
  /// What replaying has cost since the snapshot was loaded.
  [[nodiscard]] double replay_seconds() const { return replay_seconds_; }
  /// The state differs from the last owner's, and loading it again has not helped.
  [[nodiscard]] bool diverged() const { return diverged_; }
  /// What is wrong, though it goes on.
  [[nodiscard]] std::string problem() const;

 private:
  void start();
  void load(std::int64_t journal_low);
  void drop_state();
  void apply(const stream::Record& stored);
  void restart(const journal::Record& record);
  void diverge();
  void reach_end();
  void report(const stream::Fetch& fetch);
  void tend_snapshots();

  const Storage& storage_;
  const ShardId& shard_;
  GuardedState& state_;
  StatusBoard& status_;
  Reservation& memory_;
  stream::Wakeup& wakeup_;
  Learner learner_;
  std::unique_ptr<stream::Reader> reader_;
  std::optional<std::uint64_t> journal_id_;  // If a manifest names one.
  std::set<std::uint64_t> distrusted_;       // Sequences of snapshots that the journal does not bear out.
  Version written_by_;                       // Of the journal's last record.
  bool anchored_ = false;                    // The record at which the state stands has been seen.
  bool caught_up_ = false;
  bool must_reload_ = false;
  bool diverged_ = false;
  std::optional<std::uint64_t> reloaded_for_;  // The sequence at which a digest made it load the state again.
  std::uint64_t newest_snapshot_ = 0;          // The sequence of the log's newest when the state was loaded.
  std::uint64_t awaited_takeover_ = 0;
  double replay_seconds_ = 0;
  std::int64_t flowed_ms_ = 0;
  std::int64_t next_check_ms_ = 0;
};

}  // namespace freshet::engine
