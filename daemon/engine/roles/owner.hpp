#pragma once

#include "daemon/engine/input/inputs.hpp"
#include "daemon/engine/learning/crash_guard.hpp"
#include "daemon/engine/snapshots/snapshotter.hpp"

namespace freshet::engine {

/// Learns a shard's input, once the last owner is fenced and the state is at the journal's end.
/// After any exception it must be dropped, and unless it is `clean` the state with it.
class Owner {
 public:
  /// Writes the first generation if there is no state.
  Owner(ShardContext& context, std::unique_ptr<stream::Writer> writer, double replay_seconds);

  /// Does a few milliseconds of work. Returns how long to wait, at most, before the next.
  std::chrono::milliseconds step();
  void commit();
  /// Spares a later follower or restart from reading the journal since the last snapshot.
  void hand_over();

  /// The state is not ahead of the journal.
  [[nodiscard]] bool clean() const { return !transaction_ || !transaction_->open(); }

 private:
  void begin(std::vector<ShardState> states);
  void attach();
  void reopen_inputs();
  void learn(std::span<const Arrival> arrivals);
  /// Work for when no event is waiting. Returns whether there was any.
  bool idle(std::int64_t now_ms);
  void report_lag();

  /// In orders.cpp.
  void obey(const Arrival& arrival);
  void carry_out(const Arrival& arrival, const Json& order);
  void administer(const std::string& op, const Request& order);
  void restart_with(ShardState state);

  [[nodiscard]] bool must_split() const { return context_.state->lineage.shards < context_.shards; }

  ShardContext& context_;
  std::unique_ptr<stream::Writer> writer_;
  CrashGuard guard_;
  Snapshotter snapshotter_;
  std::optional<Transaction> transaction_;
  std::optional<Inputs> inputs_;
  bool inputs_outdated_ = false;
  std::int64_t started_ms_;
  std::int64_t next_report_ms_ = 0;
  std::uint64_t reported_sequence_ = 0;
};

}  // namespace freshet::engine
