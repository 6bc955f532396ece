#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/time/step_inference.hpp"

namespace freshet::traffic {

/// Watches when a series' samples arrive, to find its grid and keep it on them. Starts as zero bytes.
class Cadence {
 public:
  /// A grid for samples whose step is given.
  static Grid first_grid(std::int64_t ts_ms, Step step, const Zone& zone);

  [[nodiscard]] std::int64_t newest_ms() const { return newest_ms_; }
  /// Whether so many samples have shared slots lately that they must be raw hits, not corrections.
  [[nodiscard]] bool crowded() const { return crowding_ >= kCrowdedAfter * kSlotsPerShare; }

  /// Takes note of a sample that lies `ahead` slots after the one before, and `offset_ms` from its slot's
  /// start. Returns how far the grid should shift.
  std::int64_t note(std::int64_t ts_ms, std::int64_t ahead, std::int64_t offset_ms, Step step);

  /// Takes back the newest sample. The one before it came at `previous_ms`.
  void retract(std::int64_t previous_ms) {
    newest_ms_ = previous_ms;
    times_ -= times_ > 1 ? 1 : 0;
    skips_in_a_row_ = 0;
  }

  /// After `note`: a new grid, if the samples do not fit `step`, which may be unknown.
  std::optional<Grid> review(Step step, const Zone& zone);

 private:
  /// One shared slot in this many is tolerated for ever, and a burst of kCrowdedAfter.
  static constexpr std::int32_t kSlotsPerShare = 4;
  static constexpr std::int32_t kCrowdedAfter = 12;

  [[nodiscard]] bool keeps_skipping() const;
  std::int64_t follow(std::int64_t offset_ms, Step step);

  std::int64_t newest_ms_;
  std::int64_t last_offset_ms_;
  std::int64_t mean_offset_ms_;
  std::uint64_t times_;  // How many different timestamps there have been.
  std::int32_t crowding_;
  std::int32_t jitter_;
  std::int32_t skips_in_a_row_;
  std::int32_t in_doubt_;
  std::array<std::int64_t, kGapsForInference> gaps_ms_;

  FRESHET_LAYOUT(Cadence, 0, 119178, newest_ms_, last_offset_ms_, mean_offset_ms_, times_, crowding_, jitter_,
                 skips_in_a_row_, in_doubt_, gaps_ms_)
};

}  // namespace freshet::traffic
