#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace freshet::stream {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
constexpr bool is_space(char c) { return c <= ' ' && (c == ' ' || c == '\t' || is_line_end(c)); }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

[[gnu::always_inline]] constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes `prefix` if `text` starts with it.
constexpr bool take_prefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool is_utf8(std::string_view bytes);

/// The name in lower case without separators, so that "User ID" and "user_id" compare equal.
std::string folded(std::string_view name);

/// The start of any bytes, in quotes, as one line of valid UTF-8 for a message.
std::string excerpt(std::string_view bytes);
/// Excerpts of the first few names, with commas between.
std::string excerpts(const std::vector<std::string>& names);

}  // namespace freshet::stream
