#include "stream/input/written_time.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::optional<WrittenTime> scan() {
    if (!rest_.empty() && !is_digit(rest_.front()) && name_among(kDayNames) != 0) skip_any(", ");
    if (!date()) return std::nullopt;
    if (rest_.empty()) return time_;
    if (!skip_any("Tt ,:_") || !clock() || !zone() || !rest_.empty()) return std::nullopt;
    return time_;
  }

 private:
  static constexpr int kNoNumber = -1;

  bool skip(char c) { return take_prefix(rest_, c); }

  bool skip_any(std::string_view characters) {
    const std::size_t before = rest_.size();
    while (!rest_.empty() && std::ranges::count(characters, rest_.front()) != 0) rest_.remove_prefix(1);
    return rest_.size() < before;
  }

  [[nodiscard]] std::size_t digits_ahead() const {
    return static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_digit) - rest_.begin());
  }

  int number(std::size_t fewest_digits, std::size_t most_digits) {
    int result = 0;
    std::size_t count = 0;
    for (; count < most_digits && count < rest_.size() && is_digit(rest_[count]); ++count) {
      result = result * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return count < fewest_digits ? kNoNumber : result;
  }

  /// The position, from 1, of the name that the next word spells or abbreviates; or 0.
  int name_among(std::span<const std::string_view> names) {
    const std::string_view word = rest_.substr(0, std::ranges::find_if_not(rest_, is_letter) - rest_.begin());
    for (std::size_t i = 0; word.size() >= 3 && i < names.size(); ++i) {
      if (std::ranges::equal(word, names[i].substr(0, word.size()), {}, to_lower)) {
        rest_.remove_prefix(word.size());
        return static_cast<int>(i) + 1;
      }
    }
    return 0;
  }

  bool date_separator() { return skip('-') || skip_any("/., "); }

  bool date() {
    const std::size_t digits = digits_ahead();
    if (digits == 8) {
      time_.year = number(4, 4);
      time_.month = number(2, 2);
      time_.day = number(2, 2);
      return true;
    }
    if (digits == 4) return year() && date_separator() && month() && (rest_.empty() || next_day());
    if (digits == 0)
      return month() && date_separator() && (digits_ahead() == 4 ? year() : day() && next_year());
    if (!day() || !date_separator()) return false;
    time_.order_unknown = digits_ahead() != 0;
    return month() && next_year();
  }

  bool year() {
    time_.year = number(4, 4);
    return time_.year > 0;
  }
  bool month() {
    time_.month = !rest_.empty() && is_digit(rest_.front()) ? number(1, 2) : name_among(kMonthNames);
    return time_.month > 0;
  }
  bool day() {
    time_.day = number(1, 2);
    return time_.day > 0;
  }
  bool next_day() { return date_separator() && day(); }
  bool next_year() { return date_separator() && year(); }

  bool clock() {
    const bool compact = digits_ahead() > 2;
    const auto next_part = [&] { return (compact ? digits_ahead() > 0 : skip(':')) ? number(2, 2) : 0; };
    int hour = number(1, 2);
    const int minute = next_part();
    const std::size_t before_seconds = rest_.size();
    const int second = next_part();
    int millisecond = 0;
    if (rest_.size() < before_seconds && (skip('.') || skip(','))) {
      const std::size_t digits = digits_ahead();
      for (std::size_t i = 0; i < 3; ++i) millisecond = millisecond * 10 + (i < digits ? rest_[i] - '0' : 0);
      rest_.remove_prefix(digits);
    }
    if (!skip(' ')) take_prefix(rest_, "\u202F");
    if (rest_.size() >= 2 && to_lower(rest_[1]) == 'm' && to_lower(rest_[0]) != 'g') {
      const char half = to_lower(rest_[0]);
      if ((half != 'a' && half != 'p') || hour < 1 || hour > 12) return false;
      hour = hour % 12 + (half == 'p' ? 12 : 0);
      rest_.remove_prefix(2);
    }
    time_.clock_ms = ((hour * 60 + minute) * 60 + second) * 1000 + millisecond;
    const bool ends_the_day = hour == 24 && minute + second + millisecond == 0;
    return hour >= 0 && (hour < 24 || ends_the_day) && minute >= 0 && minute < 60 && second >= 0 &&
           second <= 60;
  }

  bool zone() {
    skip(' ');
    if (skip('Z') || skip('z') || take_prefix(rest_, "UTC") || take_prefix(rest_, "GMT")) time_.offset_s = 0;
    if (const bool west = skip('-'); west || skip('+')) {
      const int hours = number(1, 2);
      const int minutes = skip(':') || digits_ahead() > 0 ? number(2, 2) : 0;
      if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return false;
      time_.offset_s = (hours * 60 + minutes) * (west ? -60 : 60);
    }
    // Java adds the zone's name, and Go "UTC", after an offset that has already said it all.
    if (time_.offset_s && ((rest_.starts_with('[') && rest_.ends_with(']')) || rest_ == " UTC")) rest_ = {};
    return true;
  }

  std::string_view rest_;
  WrittenTime time_;
};

}  // namespace

std::optional<std::int64_t> WrittenTime::local_ms() const {
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::milliseconds(std::chrono::sys_days(date).time_since_epoch()).count() + clock_ms;
}

WrittenTime WrittenTime::with_day_and_month_swapped() const {
  WrittenTime swapped = *this;
  std::swap(swapped.day, swapped.month);
  return swapped;
}

[[gnu::flatten]] std::optional<WrittenTime> scan_time(std::string_view text) {
  return TimeScanner(text).scan();
}

}  // namespace freshet::stream
