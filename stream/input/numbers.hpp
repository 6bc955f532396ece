#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet::stream {

/// The whole text as a number in C's own notation.
template <typename Number>
std::optional<Number> parse_exactly(std::string_view text) {
  Number number{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc() && result.ptr == text.data() + text.size() ? std::optional(number)
                                                                             : std::nullopt;
}

/// A finite number as people write it, where `decimal_mark` is '.' or ','. Thousands may be set apart by
/// the other of the two, a space or an apostrophe. If the mark is 0 it is taken to be a point, and a number
/// such as "1,234", which that alone would decide, is refused.
std::optional<double> parse_number(std::string_view text, char decimal_mark);

/// Whether it is a number with one decimal mark or the other.
inline bool is_number(std::string_view text) { return parse_number(text, '.') || parse_number(text, ','); }

/// What one number says about the decimal mark of its column.
enum class MarkEvidence { none, point, comma, either };
MarkEvidence mark_evidence(std::string_view text);

}  // namespace freshet::stream
