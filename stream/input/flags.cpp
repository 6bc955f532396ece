#include "stream/input/flags.hpp"

#include <algorithm>
#include <array>

#include "stream/input/text.hpp"

namespace freshet::stream {

std::optional<bool> parse_flag(std::string_view text) {
  // Excel writes its flags in the user's language.
  static constexpr auto kTrueWords = std::to_array<std::string_view>(
      {"true", "1", "yes", "y", "t", "on", "x", "1.0", "1,0", "wahr", "vrai", "verdadero"});
  static constexpr auto kFalseWords = std::to_array<std::string_view>(
      {"false", "0", "no", "n", "f", "off", "0.0", "0,0", "falsch", "faux", "falso"});
  text = trimmed(text);
  const auto is_text = [&](std::string_view word) { return std::ranges::equal(text, word, {}, to_lower); };
  if (std::ranges::any_of(kTrueWords, is_text)) return true;
  if (std::ranges::any_of(kFalseWords, is_text)) return false;
  return std::nullopt;
}

}  // namespace freshet::stream
