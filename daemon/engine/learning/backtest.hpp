#pragma once

#include <deque>

#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/learning/stats.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::engine {

/// Learns files in time order, through the step that the daemon uses.
class Backtest {
 public:
  struct Listeners {
    std::function<void(std::string_view json)> prediction;
    std::function<void(std::string_view json)> rejection;
  };

  Backtest(const SpecPointer& spec, int shards, Listeners listeners);

  /// `progress` gets the share of the work that is done. Throws InputError.
  void learn_files(const std::vector<std::string>& paths, const std::function<void(double)>& progress);
  /// Publishes what the models hold back while they expect more.
  void finish();

  [[nodiscard]] ShardState& state() { return lanes_.front().state; }
  [[nodiscard]] Stats stats() const;

 private:
  struct Lane {
    Lane(const SpecPointer& spec, Lineage lineage, bool publishing)
        : state(spec, lineage), learner(state, {.predictions = publishing}) {}
    ShardState state;
    Learner learner;
    ArrivalBuffer waiting;
  };

  void drain(Lane& lane) const;

  Listeners listeners_;
  std::deque<Lane> lanes_;
};

}  // namespace freshet::engine
