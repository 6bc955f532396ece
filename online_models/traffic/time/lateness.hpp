#pragma once

#include <algorithm>

#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// An event that is further ahead of the clock than this waits for its time.
constexpr std::int64_t kClockToleranceMs = 2 * kSecondMs;
/// An event this late still corrects its slot, and so does one that is late by kLeastLateSlots.
constexpr std::int64_t kLateMs = 80 * kMinuteMs;
constexpr std::int64_t kLeastLateSlots = 16;

/// How many slots back a correction may go.
inline std::int64_t late_slots(Step step) {
  constexpr std::int64_t kMostLateSlots = 10'000;
  return std::clamp(kLateMs / step.ms, kLeastLateSlots, kMostLateSlots);
}

/// The same as a time, also for a step that is not known yet.
inline std::int64_t late_ms(Step step) { return step.known() ? late_slots(step) * step.ms : kLateMs; }

}  // namespace freshet::traffic
