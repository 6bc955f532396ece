#pragma once

#include <string_view>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/time/zone.hpp"

namespace freshet::traffic {

/// A length of time: fixed, or a number of calendar months. Zero while unknown.
struct Step {
  std::int64_t ms = 0;  ///< The mean length, if it is in months.
  std::int64_t months = 0;

  static constexpr Step of_months(std::int64_t count) { return {count * kMonthMs, count}; }
  /// "30s", "5m", "1h", "1d", "1w", "3mo" or "1y", up to ten years.
  static std::optional<Step> parse(std::string_view text);
  /// In the form that `parse` reads.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool known() const { return ms > 0; }
  bool operator==(const Step&) const = default;

  FRESHET_FIELDS(Step, ms, months)
};

/// Where a value falls on a grid.
struct Position {
  std::int64_t slot;
  /// The slot by the local clock, which skips or repeats when the clocks change. Seasons go by this.
  std::int64_t wall_slot;
};

/// Numbers the slots of a series, from long before the year 1, so that none is negative.
class Grid {
 public:
  /// The slots of shorter steps start at the same moments in every zone.
  static constexpr std::int64_t kShortestLocalStepMs = 2 * kHourMs;

  Grid() = default;
  /// Slots that start at round times: local midnight, Monday, the first of a month.
  static Grid aligned(Step step, const Zone& zone);
  /// Slots of which one starts at `ts_ms`.
  static Grid through(std::int64_t ts_ms, Step step, const Zone& zone);

  [[nodiscard]] Step step() const { return step_; }

  [[nodiscard]] std::int64_t start_ms(std::int64_t slot, const Zone& zone) const {
    return by_calendar_ != 0 ? calendar_start_ms(slot, zone) : origin_ms_ + slot * step_.ms;
  }
  [[nodiscard]] std::int64_t slot_holding(std::int64_t ts_ms, const Zone& zone) const {
    return by_calendar_ != 0 ? calendar_slot(ts_ms, zone) : (ts_ms - origin_ms_) / step_.ms;
  }
  [[nodiscard]] std::int64_t nearest_slot(std::int64_t ts_ms, const Zone& zone) const {
    return slot_holding(ts_ms + step_.ms / 2, zone);
  }

  [[nodiscard]] Position position(std::int64_t slot, const Zone& zone) const {
    if (by_calendar_ != 0 || (zone.is_utc() && drift_ms_ == 0)) return {slot, slot};
    const std::int64_t shift_ms = drift_ms_ + zone.offset_ms(start_ms(slot, zone));
    return {slot, slot + floor_divide(shift_ms + step_.ms / 2, step_.ms)};
  }

  /// Moves every slot, to follow a sender whose clock drifts. Seasons stay where they were.
  void shift(std::int64_t by_ms) {
    origin_ms_ += by_ms;
    drift_ms_ += by_ms;
  }

 private:
  Grid(Step step, std::int64_t wall_ms, bool by_wall_clock);

  [[nodiscard]] std::int64_t calendar_start_ms(std::int64_t slot, const Zone& zone) const;
  [[nodiscard]] std::int64_t calendar_slot(std::int64_t ts_ms, const Zone& zone) const;

  Step step_;
  std::int64_t origin_ms_ = 0;  // The start of slot 0; for months, how far a slot starts from its month's.
  std::int64_t drift_ms_ = 0;
  std::int32_t origin_month_ = 0;  // Slot 0's, from January 1970.
  std::int32_t by_calendar_ = 0;   // Slots keep their local time, and so differ in length.

  FRESHET_FIELDS(Grid, step_, origin_ms_, drift_ms_, origin_month_, by_calendar_)
};

}  // namespace freshet::traffic
