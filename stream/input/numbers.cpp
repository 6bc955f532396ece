#include "stream/input/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

bool take_group_separator(std::string_view& text, char decimal_mark) {
  constexpr std::array<std::string_view, 6> kSeparators{" ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  return take_prefix(text, decimal_mark == '.' ? "," : ".") ||
         std::ranges::any_of(kSeparators, [&](std::string_view each) { return take_prefix(text, each); });
}

/// Rewrites the number in C's notation, checking that its groups are groups of three.
std::optional<double> parse_written(std::string_view text, char decimal_mark) {
  text = trimmed(text);
  std::string plain;
  if (take_prefix(text, "-") || take_prefix(text, "\u2212")) {
    plain = "-";
  } else {
    take_prefix(text, "+");
  }
  const std::string_view first = take_digits(text);
  plain += first;
  const bool may_be_grouped = !first.empty() && first.size() <= 3 && first.front() != '0';
  while (may_be_grouped && take_group_separator(text, decimal_mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (take_prefix(text, decimal_mark)) plain.append(".").append(take_digits(text));
  if (!text.empty() && to_lower(text.front()) != 'e') return std::nullopt;
  return parse_exactly<double>(plain.append(text));
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  const char mark = decimal_mark == 0 ? '.' : decimal_mark;
  if (const auto number = mark == '.' ? parse_exactly<double>(text) : std::nullopt) {
    return std::isfinite(*number) ? number : std::nullopt;
  }
  if (decimal_mark == 0 && text.find(',') != std::string_view::npos && parse_written(text, ',')) {
    return std::nullopt;
  }
  return parse_written(text, mark);
}

MarkEvidence mark_evidence(std::string_view text) {
  if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) return MarkEvidence::none;
  const bool with_point = parse_number(text, '.').has_value();
  if (parse_number(text, ',')) return with_point ? MarkEvidence::either : MarkEvidence::comma;
  return with_point ? MarkEvidence::point : MarkEvidence::none;
}

}  // namespace freshet::stream
