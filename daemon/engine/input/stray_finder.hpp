#pragma once

#include "daemon/engine/input/arrival.hpp"

namespace freshet::engine {

/// Finds the events of one partition that are stamped far ahead of those around them. In a backlog the clock
/// no longer shows that, and each would hold its partition back until the others had reached its time.
class StrayFinder {
 public:
  /// Gives each stray the place of the events after it, or rejects it if the clock would have when it was
  /// written. Returns whether the last arrival can only be judged with the `more` that follow, and must come
  /// again with them.
  bool mark(ArrivalBuffer& buffer, std::int64_t max_future_ms, bool more);

 private:
  std::int64_t previous_ms_ = kAtOnce;  // Of the last event that was no stray.
};

}  // namespace freshet::engine
