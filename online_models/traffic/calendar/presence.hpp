#pragma once

#include <bit>
#include <span>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"
#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// The times of the week at which a series never has values, such as a market's nights. Each quarter of an
/// hour has a bit for each of the last seven weeks, behind a leading 1. Starts as zero bytes.
class Presence {
 public:
  /// Returns how many bins it needs.
  std::size_t restart(Step step) {
    *this = {};
    if (step.ms > kDayMs) return 0;
    const std::int64_t bin_ms = std::max(step.ms, kHourMs / 4);
    if (kWeekMs % bin_ms == 0) bin_ms_ = bin_ms;
    return bins();
  }
  [[nodiscard]] std::size_t bins() const { return bin_ms_ > 0 ? kWeekMs / bin_ms_ : 0; }

  [[nodiscard]] bool ever_closes() const { return weeks_to_close_ > 0; }
  [[nodiscard]] bool is_closed(std::int64_t wall_ms, std::span<const std::uint8_t> bins) const {
    return weeks_to_close_ > 0 && absences(bins[place_of(floor_divide(wall_ms, bin_ms_))]) >= weeks_to_close_;
  }

  /// A value has come.
  void note(std::int64_t wall_ms, std::span<std::uint8_t> bins) {
    if (bins.empty()) return;
    const std::int64_t reached = floor_divide(wall_ms, bin_ms_);
    if (has_begun_ != 0 && reached <= newest_) return;
    // A whole week away says nothing of its times.
    if (has_begun_ != 0 && reached - newest_ <= std::ssize(bins)) {
      for (std::int64_t passed = newest_ + 1; passed < reached; ++passed) {
        mark(bins[place_of(passed)], false);
        has_gaps_ = 1;
      }
    }
    mark(bins[place_of(reached)], true);
    newest_ = reached;
    if (has_gaps_ != 0) weeks_to_close_ = weeks_beyond_chance();
  }

 private:
  static constexpr int kWeeks = 7;

  [[nodiscard]] std::size_t place_of(std::int64_t bin) const {
    const auto count = static_cast<std::int64_t>(bins());
    return bin - floor_divide(bin, count) * count;
  }
  static int absences(std::uint8_t weeks) { return weeks == 0 ? 0 : std::countr_zero(weeks); }

  void mark(std::uint8_t& weeks, bool present) {
    // A value that is missing by chance is about as often missing where one came the week before.
    if (weeks > 1 && (weeks & 1) != 0)
      approach(missed_, present ? 0 : 1,
               settling_gain(++trials_, 1 / std::max(4.0 * static_cast<double>(bins()), 200.0)));
    const unsigned shifted = (weeks == 0 ? 1U : weeks) << 1 | (present ? 1 : 0);
    weeks = static_cast<std::uint8_t>(shifted >> kWeeks > 1 ? shifted | 1U << kWeeks : shifted);
    has_begun_ = 1;
  }

  /// 0 if the series misses so many values that no time can be called closed.
  [[nodiscard]] std::int32_t weeks_beyond_chance() const {
    constexpr float kChance = 0.01F;
    constexpr float kMissesAssumed = 0.5F;
    const float missed = (missed_ * trials_ + kMissesAssumed) / (trials_ + 2 * kMissesAssumed);
    float chance = missed * static_cast<float>(bins());
    for (std::int32_t weeks = 2; weeks <= kWeeks; ++weeks) {
      chance *= missed;
      if (chance < kChance) return weeks;
    }
    return 0;
  }

  std::int64_t bin_ms_;
  std::int64_t newest_;
  float missed_;
  float trials_;
  std::int32_t weeks_to_close_;
  std::uint16_t has_begun_;
  std::uint16_t has_gaps_;

  FRESHET_FIELDS(Presence, bin_ms_, newest_, missed_, trials_, weeks_to_close_, has_begun_, has_gaps_)
};

}  // namespace freshet::traffic
