#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <optional>
#include <string>

namespace freshet::traffic {

constexpr std::int64_t kSecondMs = 1000;
constexpr std::int64_t kMinuteMs = 60 * kSecondMs;
constexpr std::int64_t kHourMs = 60 * kMinuteMs;
constexpr std::int64_t kDayMs = 24 * kHourMs;
constexpr std::int64_t kWeekMs = 7 * kDayMs;
/// The Gregorian calendar's mean: 365.2425 days.
constexpr std::int64_t kYearMs = 31'556'952'000;
constexpr std::int64_t kMonthMs = kYearMs / 12;

constexpr std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

/// A time zone. "Wall" times are what its clocks show, counted as if they were UTC.
class Zone {
 public:
  /// From an IANA name such as "Europe/Berlin".
  static std::optional<Zone> named(const std::string& name);

  [[nodiscard]] bool is_utc() const { return !zone_; }
  [[nodiscard]] std::int64_t offset_ms(std::int64_t ts_ms) const { return zone_ ? look_up(ts_ms) : 0; }
  /// The first moment at which the clocks show `wall_ms` or later.
  [[nodiscard]] std::int64_t moment_of(std::int64_t wall_ms) const;

 private:
  [[nodiscard]] std::int64_t look_up(std::int64_t ts_ms) const;

  std::optional<cctz::time_zone> zone_;
};

}  // namespace freshet::traffic
