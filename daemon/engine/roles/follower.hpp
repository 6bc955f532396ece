#pragma once

#include <set>

#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/roles/shard_context.hpp"

namespace freshet::engine {

/// Brings a shard's state up to its journal's end, and keeps it there. Recovery is following, too.
/// Throws LogError, after which the state is still sound, or Halt or DamagedState, after which it is not.
class Follower {
 public:
  /// Goes on from the context's state if the journal still allows it, and otherwise loads the best snapshot.
  explicit Follower(ShardContext& context);

  /// Applies what has arrived. Returns whether there was anything.
  bool step();

  /// It has been at the journal's end. If there is no state even so, none has been written yet.
  [[nodiscard]] bool caught_up() const { return caught_up_; }
  void await_takeover(std::uint64_t token) { awaited_takeover_ = token; }
  [[nodiscard]] bool saw_takeover() const { return awaited_takeover_ == 0; }
  /// What replaying has cost since the snapshot was loaded.
  [[nodiscard]] double replay_seconds() const { return replay_seconds_; }

 private:
  void start();
  void load(std::int64_t journal_low);
  void apply(const stream::Record& stored);
  void reach_end();
  void drop_outdated_file();

  ShardContext& context_;
  std::unique_ptr<stream::Reader> reader_;
  std::optional<std::uint64_t> journal_id_;  // If a catalog names one.
  std::set<std::uint64_t> distrusted_;       // Sequences of snapshots that the journal does not bear out.
  bool anchored_ = false;                    // The record at which the state stands has been seen.
  bool caught_up_ = false;
  std::uint64_t awaited_takeover_ = 0;
  double replay_seconds_ = 0;
  std::int64_t next_file_check_ms_ = 0;
};

}  // namespace freshet::engine
