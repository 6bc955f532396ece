#include "stream/input/value.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

template <typename Number>
std::string_view write_digits(Number number, Digits& digits) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

/// pandas writes a column of whole numbers as "7.0" once it has a gap.
std::string_view without_point_zero(std::string_view cell) {
  if (cell.size() < 3 || !cell.ends_with(".0")) return cell;
  const std::string_view whole = cell.substr(0, cell.size() - 2);
  return std::ranges::all_of(whole, is_digit) && (whole.size() == 1 || whole.front() != '0') ? whole : cell;
}

}  // namespace

std::string_view text_of(const Value& value, Digits& digits) {
  switch (value.type) {
    case Value::Type::cell:
      return without_point_zero(value.text);
    case Value::Type::integer:
    case Value::Type::instant:
      return write_digits(value.integer, digits);
    case Value::Type::large:
      return write_digits(static_cast<std::uint64_t>(value.integer), digits);
    case Value::Type::real:
      return std::abs(value.real) < 0x1p53 && value.real == std::floor(value.real)
                 ? write_digits(static_cast<std::int64_t>(value.real), digits)
                 : write_digits(value.real, digits);
    default:
      return value.text;
  }
}

std::string shown(const Value& value) {
  if (value.is_text()) return value.text.empty() ? "empty" : excerpt(value.text);
  if (value.blank()) return value.type == Value::Type::null ? "null" : "missing";
  if (value.type == Value::Type::real && std::isnan(value.real)) return "NaN";
  Digits digits;
  return std::string(text_of(value, digits));
}

}  // namespace freshet::stream
