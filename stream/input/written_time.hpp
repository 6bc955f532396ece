#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet::stream {

/// A date and time of day as they were written, before a zone is applied.
struct WrittenTime {
  int year = 0;
  int month = 1;
  int day = 1;
  bool order_unknown = false;  ///< As in 01/03/2024: `day` is just the first number and `month` the second.
  std::int64_t clock_ms = 0;
  std::optional<int> offset_s{};

  /// Milliseconds since 1970 on the same clock, if there is such a date.
  [[nodiscard]] std::optional<std::int64_t> local_ms() const;
  [[nodiscard]] WrittenTime with_day_and_month_swapped() const;
};

/// Reads ISO 8601 and its everyday relatives, in which the year has four digits: "2024/3/1 9:30 AM",
/// "Fri, 01 Mar 2024 09:30:00 GMT", "01/Mar/2024:10:30:00 +0100", "March 1, 2024", "2024-03", "01.03.2024".
/// One pass takes the place of trying dozens of strptime formats on each event.
std::optional<WrittenTime> scan_time(std::string_view text);

}  // namespace freshet::stream
