#include "stream/input/time_reader.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "common/zone.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

constexpr std::int64_t kFirstMs = -62'135'596'800'000;  // 0001-01-01
constexpr std::int64_t kLastMs = 253'402'300'799'999;   // 9999-12-31
constexpr std::int64_t kDayMs = 86'400'000;

TimeReader::Result within_range(std::int64_t ms) {
  if (ms < kFirstMs || ms > kLastMs) return tl::unexpected(TimeProblem::out_of_range);
  return ms;
}

std::int64_t floor_divide(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

TimeReader::Result from_epoch(std::int64_t number, std::int64_t units_per_second) {
  if (units_per_second == 1000) return within_range(number);
  if (units_per_second > 1000) return within_range(floor_divide(number, units_per_second / 1000));
  return within_range(number).and_then([](std::int64_t seconds) { return within_range(seconds * 1000); });
}

std::int64_t units_per_second_by_size(std::int64_t number) {
  if (number < kSmallestEpoch * 1000) return 1;
  if (number < kSmallestEpoch * 1'000'000) return 1000;
  return number < kSmallestEpoch * 1'000'000'000 ? 1'000'000 : 1'000'000'000;
}

/// 20240301093000 as a date and time, if its digits spell one from 1900 to 2099.
std::optional<WrittenTime> as_packed_time(std::int64_t number) {
  if (number < 19'000'000'000'000 || number >= 21'000'000'000'000) return std::nullopt;
  const std::string digits = std::to_string(number);
  const auto time = scan_time(digits.substr(0, 8) + 'T' + digits.substr(8));
  return time && time->local_ms() ? time : std::nullopt;
}

/// The strptime format in cctz's dialect. Only directives that cctz takes into account are let through.
std::string to_cctz_pattern(std::string_view format) {
  std::string pattern;
  bool has_year = false;
  for (std::string_view rest = format; !rest.empty(); rest.remove_prefix(1)) {
    if (!take_prefix(rest, "%")) {
      pattern += rest.front();
      continue;
    }
    take_prefix(rest, "-");
    const char directive = rest.empty() ? ' ' : rest.front();
    if (std::string_view("YymdebBhaAHIMSpfzsFTRD%").find(directive) == std::string_view::npos) {
      throw std::invalid_argument(
          excerpt(std::string{'%', directive}) +
          " is not among %Y %y %m %b %B %d %e %a %A %H %I %p %M %S %f %z %s %F %T %R %D");
    }
    has_year |= std::string_view("YyFDs").find(directive) != std::string_view::npos;
    static const std::map<char, std::string> respelled{
        {'Y', "%E4Y"}, {'f', "%E*f"}, {'z', "%Ez"}, {'F', "%E4Y-%m-%d"}};
    pattern += respelled.contains(directive) ? respelled.at(directive) : std::string{'%', directive};
  }
  if (!has_year) {
    throw std::invalid_argument(
        excerpt(format) +
        " is neither a strptime format with a year, such as %d.%m.%Y %H:%M, nor one of s, ms, us, ns, excel, "
        "day_first and month_first");
  }
  return pattern;
}

}  // namespace

std::string_view explain(TimeProblem problem) {
  switch (problem) {
    case TimeProblem::unreadable:
      return "which is not a time in a known form; input.time_format can describe another";
    case TimeProblem::unlike_format:
      return "which is not a time in the form of input.time_format";
    case TimeProblem::unit_unknown:
      return "whose size does not tell its unit; set input.time_format to s, ms, us, ns, excel or a format "
             "such as %Y";
    case TimeProblem::out_of_range:
      return "which is not in the years 1 to 9999";
    default:
      return "and the order of day and month is not settled; set input.time_format to day_first or "
             "month_first";
  }
}

TimeReader::TimeReader(const std::string& format, const std::string& zone) : in_utc_(zone == "UTC") {
  const auto loaded = load_zone(zone);
  if (!loaded) {
    throw std::invalid_argument(excerpt(zone) + " is not a known time zone, such as UTC or Europe/Berlin");
  }
  zone_ = *loaded;
  static const std::map<std::string_view, std::int64_t> units{
      {"s", 1}, {"ms", 1000}, {"us", 1'000'000}, {"ns", 1'000'000'000}};
  static const std::map<std::string_view, Style> styles{{"", Style::usual},
                                                        {kDayFirst, Style::day_first},
                                                        {kMonthFirst, Style::month_first},
                                                        {"excel", Style::excel}};
  if (units.contains(format)) {
    style_ = Style::epoch;
    units_per_second_ = units.at(format);
  } else if (styles.contains(format)) {
    style_ = styles.at(format);
  } else {
    style_ = Style::pattern;
    pattern_ = to_cctz_pattern(format);
  }
  const bool by_size = style_ == Style::usual || style_ == Style::day_first || style_ == Style::month_first;
  takes_plain_s_ = by_size || format == "s";
  takes_plain_ms_ = by_size || format == "ms";
}

TimeReader::Result TimeReader::read(const Value& value) const {
  if (value.type == Value::Type::instant) return within_range(value.integer);
  if (style_ == Style::pattern) {
    Digits digits;
    return from_pattern(value.is_text() ? value.text : text_of(value, digits));
  }
  if (value.type == Value::Type::integer) return from_integer(value.integer);
  if (value.is_text()) return from_text(trimmed(value.text));
  if (value.type == Value::Type::real) return from_real(value.real);
  return tl::unexpected(value.type == Value::Type::large ? TimeProblem::out_of_range
                                                         : TimeProblem::unreadable);
}

TimeReader::Result TimeReader::from_text(std::string_view text) const {
  const bool starts_like_iso = text.size() > 4 && text[4] == '-';
  if (!starts_like_iso) {
    if (const auto number = parse_exactly<std::int64_t>(text)) return from_integer(*number);
    if (const auto number = parse_exactly<double>(text)) return from_real(*number);
    // As a spreadsheet with decimal commas writes a day and its fraction.
    if (const auto number = style_ == Style::excel ? parse_number(text, ',') : std::nullopt) {
      return from_real(*number);
    }
  }
  const auto written = scan_time(text);
  return written ? from_written(*written) : tl::unexpected(TimeProblem::unreadable);
}

TimeReader::Result TimeReader::from_integer(std::int64_t number) const {
  if (style_ == Style::epoch) return from_epoch(number, units_per_second_);
  if (style_ == Style::excel) return from_real(static_cast<double>(number));
  if (number < kSmallestEpoch) {
    const auto date = number > 0 ? as_packed_time(number * 1'000'000) : std::nullopt;
    return date ? from_written(*date) : tl::unexpected(TimeProblem::unit_unknown);
  }
  const std::int64_t units_per_second = units_per_second_by_size(number);
  if (units_per_second == 1000) {
    if (const auto time = as_packed_time(number)) return from_written(*time);
    // 202403010930 is also a time in 1976, in milliseconds.
    if (as_packed_time(number * 100)) return tl::unexpected(TimeProblem::unit_unknown);
  }
  return from_epoch(number, units_per_second);
}

TimeReader::Result TimeReader::from_real(double number) const {
  if (!(std::abs(number) < 0x1p63)) return tl::unexpected(TimeProblem::out_of_range);
  if (style_ == Style::excel) {
    constexpr double kSerialOf1970 = 25'569;
    const double local_s = std::round((number - kSerialOf1970) * (kDayMs / 1000.0));
    if (std::abs(local_s) > kLastMs / 1000.0) return tl::unexpected(TimeProblem::out_of_range);
    return from_local(static_cast<std::int64_t>(local_s) * 1000);
  }
  const double whole = std::floor(number);
  const auto integer = static_cast<std::int64_t>(whole);
  const bool in_seconds = style_ == Style::epoch ? units_per_second_ == 1 : integer < kSmallestEpoch * 1000;
  if (whole == number || !in_seconds) return from_integer(integer);
  if (style_ != Style::epoch && integer < kSmallestEpoch) return tl::unexpected(TimeProblem::unit_unknown);
  // Through microseconds, so that .123 does not become .122 for being stored as .1229999.
  const std::int64_t fraction_ms = std::llround((number - whole) * 1e6) / 1000;
  return from_epoch(integer, 1).and_then([&](std::int64_t ms) { return within_range(ms + fraction_ms); });
}

TimeReader::Result TimeReader::from_written(WrittenTime time) const {
  if (time.order_unknown && style_ == Style::month_first) {
    time = time.with_day_and_month_swapped();
  } else if (time.order_unknown && style_ != Style::day_first) {
    if (style_ != Style::usual) return tl::unexpected(TimeProblem::unlike_format);
    const bool month_first = time.with_day_and_month_swapped().local_ms().has_value();
    if (time.local_ms()) {
      return tl::unexpected(month_first ? TimeProblem::needs_either_order : TimeProblem::needs_day_first);
    }
    return tl::unexpected(month_first ? TimeProblem::needs_month_first : TimeProblem::unreadable);
  }
  const auto local_ms = time.local_ms();
  if (!local_ms)
    return tl::unexpected(time.order_unknown ? TimeProblem::unlike_format : TimeProblem::unreadable);
  return time.offset_s ? within_range(*local_ms - *time.offset_s * 1000) : from_local(*local_ms);
}

TimeReader::Result TimeReader::from_pattern(std::string_view text) const {
  // %s can give any 64-bit count of seconds, which would overflow 64 bits of milliseconds.
  cctz::time_point<std::chrono::duration<__int128, std::milli>> time;
  if (text.find('\0') != std::string_view::npos || !cctz::parse(pattern_, std::string(text), zone_, &time)) {
    return tl::unexpected(TimeProblem::unlike_format);
  }
  return within_range(std::clamp<__int128>(time.time_since_epoch().count(), INT64_MIN, INT64_MAX));
}

TimeReader::Result TimeReader::from_local(std::int64_t local_ms) const {
  if (in_utc_) return within_range(local_ms);
  const std::int64_t local_s = floor_divide(local_ms, 1000);
  const std::int64_t epoch_s = zone_.lookup(cctz::civil_second() + local_s).pre.time_since_epoch().count();
  return within_range(local_ms + (epoch_s - local_s) * 1000);
}

}  // namespace freshet::stream
