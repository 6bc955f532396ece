#pragma once

#include "daemon/engine/input/inputs.hpp"
#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/relearning/relearner.hpp"
#include "daemon/engine/roles/digests.hpp"
#include "daemon/engine/roles/group.hpp"
#include "daemon/engine/roles/status.hpp"
#include "daemon/engine/snapshots/snapshotter.hpp"

namespace freshet::engine {

/// Moves a shard's input through the learner into the journal, once the last owner is fenced and the state is
/// at the journal's end. For the shard's thread. After any exception it must be dropped, and unless it is
/// `clean` the state with it.
class Owner {
 public:
  /// What the shard has come to own.
  struct Takeover {
    std::unique_ptr<stream::Writer> writer;
    SpecPointer configured;  ///< This instance's settings.
    double replay_seconds;
    bool needs_snapshot;  ///< Followers could not reach this state from the snapshots that there are.
  };

  Owner(const Storage& storage, GuardedState& state, StatusBoard& status, stream::Wakeup& wakeup,
        Observer* observer, Takeover takeover);

  /// Does a few milliseconds of work. Returns how long to wait, at most, before the next. `room_bytes` is the
  /// memory that the shard may take.
  std::chrono::milliseconds step(const Group::Mandate& mandate, std::uint64_t room_bytes);
  void commit();
  /// Spares a later follower or restart from reading the journal since the last snapshot.
  void hand_over();

  /// The state is not ahead of the journal.
  [[nodiscard]] bool clean() const { return !transaction_ || !transaction_->open(); }

 private:
  void begin(std::vector<ShardState> states);
  void attach();
  void take(const Batch& batch);
  void learn(std::span<const Arrival> arrivals);
  /// Work for when no event is waiting. Returns whether there was any.
  bool idle(std::int64_t now_ms);
  void fit_memory_limit(const Group::Mandate& mandate);
  void report();
  [[nodiscard]] bool must_split() const { return state_->lineage.shards < shard_.count; }

  /// In owner_commands.cpp.
  void execute(const Batch& batch);
  void execute(const Batch& batch, const Arrival& record);
  void execute(const Arrival& record, const commands::Describe& command);
  void execute(const Arrival& record, const commands::Erase& command);
  void execute(const Arrival& record, const commands::Reconfigure& command);
  void execute(const Arrival& record, const commands::SaveSnapshot& command);
  void execute(const Arrival& record, const commands::Restore& command);
  void execute(const Arrival& record, const commands::Resume& command);
  void guard_against_poison(const Arrival& record);
  [[nodiscard]] std::int64_t inbox_low() const;

  /// In owner_relearning.cpp.
  void execute(const Arrival& record, const commands::Rebuild& command);
  void execute(const Arrival& record, const commands::Backfill& command);
  void rebuild_in_place(const SpecPointer& spec, ReadFrom from);
  void ask_to_relearn(const std::function<void(Relearning&)>& change);
  /// Returns whether there was work.
  bool relearn(std::int64_t now_ms, std::uint64_t room_bytes);
  void start_relearning();
  void give_up_stale_uploads(std::int64_t now_ms);

  const Storage& storage_;
  const Options& options_;
  const ShardId& shard_;
  GuardedState& state_;
  StatusBoard& status_;
  stream::Wakeup& wakeup_;
  Observer* observer_;
  const SpecPointer configured_;

  std::unique_ptr<stream::Writer> writer_;
  CrashGuard guard_;
  Snapshotter snapshotter_;
  Digests digests_;
  std::optional<Transaction> transaction_;
  std::optional<Inputs> inputs_;  // Dropped when the state's cursors or settings change under it.
  std::optional<Relearner> relearner_;

  bool has_input_ = false;  // The open transaction has.
  bool has_noticed_ = false;
  bool proven_ = false;  // It has got past whatever made the last owner here fail.
  std::int64_t lag_ = 0;
  std::uint64_t fitted_round_ = 0;
  std::int64_t started_ms_;
  std::int64_t next_report_ms_ = 0;
  std::uint64_t reported_sequence_ = 0;
};

}  // namespace freshet::engine
