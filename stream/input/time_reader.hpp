#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <tl/expected.hpp>

#include "stream/input/value.hpp"
#include "stream/input/written_time.hpp"

namespace freshet::stream {

constexpr std::string_view kDayFirst = "day_first";
constexpr std::string_view kMonthFirst = "month_first";

enum class TimeProblem {
  unreadable,
  unlike_format,
  unit_unknown,
  out_of_range,
  // Dates such as 01/03/2024 while `time_format` is unset, by the orders that would make them valid.
  needs_day_first,
  needs_month_first,
  needs_either_order,
};

/// What is wrong and what would help, to follow the field and its value in a message.
std::string_view explain(TimeProblem problem);

/// Turns values into epoch milliseconds in the years 1 to 9999, as `time_format` and `time_zone` say.
class TimeReader {
 public:
  using Result = tl::expected<std::int64_t, TimeProblem>;

  /// Throws std::invalid_argument for a format or zone that cannot work.
  TimeReader(const std::string& format, const std::string& zone);

  [[nodiscard]] Result read(const Value& value) const;

 private:
  enum class Style { usual, day_first, month_first, epoch, excel, pattern };

  [[nodiscard]] Result from_text(std::string_view text) const;
  [[nodiscard]] Result from_integer(std::int64_t number) const;
  [[nodiscard]] Result from_real(double number) const;
  [[nodiscard]] Result from_written(WrittenTime time) const;
  [[nodiscard]] Result from_pattern(std::string_view text) const;
  [[nodiscard]] Result from_local(std::int64_t local_ms) const;

  Style style_ = Style::usual;
  std::int64_t units_per_second_ = 1;
  std::string pattern_;
  cctz::time_zone zone_;
  bool in_utc_;
};

}  // namespace freshet::stream
