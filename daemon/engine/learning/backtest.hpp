#pragma once

#include <deque>

#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/learning/stats.hpp"
#include "daemon/engine/options.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::engine {

/// Learns files in time order, through the step that the daemon uses.
class Backtest {
 public:
  struct Listeners {
    std::function<void(std::string_view json)> prediction;
    std::function<void(std::string_view json)> rejection;
  };

  Backtest(const SpecPointer& spec, int shards, const ModelMemory& memory, Listeners listeners);

  /// Gives one of the kind's commands to every shard.
  void command(std::string_view json);
  /// `progress` gets the share of the work that is done. Throws InputError, or Halt if memory runs out.
  void learn_files(const std::vector<std::string>& paths, const std::function<void(double)>& progress);
  /// Publishes what the models hold back while they expect more.
  void finish();

  /// These two are the first shard's.
  [[nodiscard]] const ShardState& state() const { return *shards_.front().state; }
  [[nodiscard]] Learner& learner() { return shards_.front().learner; }
  [[nodiscard]] Stats stats() const;

 private:
  struct Shard {
    Shard(ShardState empty, bool publishing)
        : state(std::move(empty)), learner(state, {.predictions = publishing}) {}
    GuardedState state;
    Learner learner;
    ArrivalBuffer waiting;
  };

  void drain(Shard& shard) const;

  Listeners listeners_;
  std::uint64_t room_bytes_;
  std::deque<Shard> shards_;
};

}  // namespace freshet::engine
