#pragma once

#include <algorithm>
#include <cmath>

#include "online_models/core/layout.hpp"

namespace freshet::sequence {

/// How a model's listeners behave as a whole, learned from each play that follows another.
struct Habits {
  /// As with films and reviews, where a list has no use for what its user has had.
  [[nodiscard]] bool never_repeat() const {
    constexpr float kRarestRepeats = 0.002F;
    return repeat_rate < kRarestRepeats;
  }

  /// Where plays are days apart, days are no pause.
  [[nodiscard]] bool is_pause(std::int64_t gap_ms) const {
    constexpr float kShortestPauseMs = 30 * 60'000;
    constexpr float kUsualGaps = 20;
    const auto gap = static_cast<float>(gap_ms);
    return gap > kShortestPauseMs && gap > kUsualGaps * std::exp(log_usual_gap);
  }

  /// Until listeners have been seen to come back, nothing says how they begin again.
  [[nodiscard]] bool knows_pauses() const {
    constexpr std::uint64_t kFewestPauses = 3;
    return pauses >= kFewestPauses;
  }

  void learn(bool is_repeat, std::int64_t gap_ms) {
    constexpr float kRepeatGain = 0.001F;
    constexpr float kLeastRate = 1e-6F;  // Keeps a fading rate from becoming denormal.
    constexpr float kFirstGapStep = 20;
    constexpr float kLeastGapStep = 0.01F;
    pauses += plays > 0 && is_pause(gap_ms) ? 1 : 0;
    repeat_rate += kRepeatGain * ((is_repeat ? 1 : kLeastRate) - repeat_rate);
    const float step = std::max(kLeastGapStep, kFirstGapStep / static_cast<float>(++plays));
    log_usual_gap += std::clamp(std::log1p(static_cast<float>(gap_ms)) - log_usual_gap, -step, step);
  }

  std::uint64_t plays = 0;
  std::uint64_t pauses = 0;
  float repeat_rate = 1;    ///< The recent share of plays that their listener had played before.
  float log_usual_gap = 0;  ///< Of the median, in milliseconds.
  FRESHET_LAYOUT(Habits, 0, 901151, plays, pauses, repeat_rate, log_usual_gap)
};

}  // namespace freshet::sequence
