#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <tl/expected.hpp>

#include "stream/input/short_text.hpp"
#include "stream/input/value.hpp"
#include "stream/input/written_time.hpp"

namespace freshet::stream {

constexpr std::string_view kDayFirst = "day_first";
constexpr std::string_view kMonthFirst = "month_first";

/// In seconds, March 1973. A smaller number is more likely a year, a row number, a spreadsheet's day or an
/// unset field. Each finer unit starts at a thousand times the one before.
constexpr std::int64_t kSmallestEpoch = 100'000'000;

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
  /// The same, but only for an everyday count of seconds or milliseconds; -1 for any other value.
  [[nodiscard]] std::int64_t read_plain(const Value& value) const {
    const std::int64_t number = value.type == Value::Type::integer ? value.integer
                                : value.is_text()                  ? parse_epoch_digits(value.text)
                                                                   : -1;
    if (takes_plain_s_ && number >= kSmallestEpoch && number < kSmallestEpoch * 1000) return number * 1000;
    // From 2001 to 2286, where no date that is written in digits alone looks the same.
    return takes_plain_ms_ && number >= 1'000'000'000'000 && number < 10'000'000'000'000 ? number : -1;
  }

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
  bool takes_plain_s_ = false;
  bool takes_plain_ms_ = false;
};

}  // namespace freshet::stream
