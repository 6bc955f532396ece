#include "online_models/traffic/time/grid.hpp"

#include <charconv>

#include "online_models/core/settings_reader.hpp"

namespace freshet::traffic {
namespace {

constexpr std::int64_t kLongestStepMonths = 120;
/// Slot 0 lies about this long before 1970.
constexpr std::int64_t kOriginYears = 2100;

std::int64_t month_start_ms(std::int64_t month) {
  return (cctz::civil_day(cctz::civil_month() + month) - cctz::civil_day()) * kDayMs;
}

/// The latest value before `limit` that is a whole number of steps from `value`.
std::int64_t stepped_back(std::int64_t value, std::int64_t step, std::int64_t limit) {
  return value - ((value - limit) / step + 1) * step;
}

}  // namespace

std::optional<Step> Step::parse(std::string_view text) {
  int count = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  Step step{parse_duration_ms(text).value_or(0), 0};
  if (count > 0 && count <= kLongestStepMonths && (unit == "mo" || unit == "y")) {
    step = of_months(unit == "y" ? 12 * count : count);
  }
  return step.known() && step.ms <= kLongestStepMonths * kMonthMs ? std::optional(step) : std::nullopt;
}

std::string Step::text() const { return months > 0 ? std::to_string(months) + "mo" : duration_text(ms); }

Grid::Grid(Step step, std::int64_t wall_ms, bool by_wall_clock)
    : step_(step), by_calendar_(step.months > 0 || by_wall_clock ? 1 : 0) {
  if (step.months == 0) {
    origin_ms_ = stepped_back(wall_ms, step.ms, -kOriginYears * kYearMs);
    return;
  }
  // A date at the end of a month counts back from the next, as not every month has it.
  constexpr int kShortestMonthDays = 28;
  const cctz::civil_day day = cctz::civil_day() + floor_divide(wall_ms, kDayMs);
  const bool at_end = day.day() > kShortestMonthDays || (day + 1).day() == 1;
  const std::int64_t month = cctz::civil_month(day) - cctz::civil_month() + (at_end ? 1 : 0);
  origin_ms_ = wall_ms - month_start_ms(month);
  origin_month_ = static_cast<std::int32_t>(stepped_back(month, step.months, -kOriginYears * 12));
}

Grid Grid::aligned(Step step, const Zone& zone) {
  constexpr std::int64_t kFirstMondayMs = 4 * kDayMs;
  // Hours and less go by UTC, where none is skipped or repeated.
  return {step, step.ms % kWeekMs == 0 ? kFirstMondayMs : 0,
          !zone.is_utc() && step.ms >= kShortestLocalStepMs};
}

Grid Grid::through(std::int64_t ts_ms, Step step, const Zone& zone) {
  const bool by_wall_clock = !zone.is_utc() && (step.months > 0 || step.ms % kDayMs == 0);
  return {step, ts_ms + (by_wall_clock ? zone.offset_ms(ts_ms) : 0), by_wall_clock};
}

std::int64_t Grid::calendar_start_ms(std::int64_t slot, const Zone& zone) const {
  return zone.moment_of(origin_ms_ + (step_.months > 0 ? month_start_ms(origin_month_ + slot * step_.months)
                                                       : slot * step_.ms));
}

std::int64_t Grid::calendar_slot(std::int64_t ts_ms, const Zone& zone) const {
  std::int64_t slot = (ts_ms + zone.offset_ms(ts_ms) - origin_ms_ - origin_month_ * kMonthMs) / step_.ms;
  while (calendar_start_ms(slot, zone) > ts_ms) --slot;
  while (calendar_start_ms(slot + 1, zone) <= ts_ms) ++slot;
  return slot;
}

}  // namespace freshet::traffic
