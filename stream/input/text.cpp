#include "stream/input/text.hpp"

#include <fmt/format.h>
#include <simdjson.h>

namespace freshet::stream {

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

std::string folded(std::string_view name) {
  take_prefix(name, kByteOrderMark);
  std::string result;
  for (const char c : name) {
    if (is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80) result += to_lower(c);
  }
  return result;
}

std::string excerpt(std::string_view bytes) {
  constexpr std::size_t kShownBytes = 60;
  const auto continues = [&](std::size_t at) { return at < bytes.size() && (bytes[at] & 0xC0) == 0x80; };
  std::size_t shown = std::min(bytes.size(), kShownBytes);
  while (shown < kShownBytes + 3 && continues(shown)) ++shown;
  const bool readable = is_utf8(bytes.substr(0, shown));
  std::string result = "'";
  for (const char c : bytes.substr(0, shown)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 0x7F || (byte >= 0x80 && !readable)) {
      result += fmt::format("\\x{:02X}", byte);
    } else {
      result += c;
    }
  }
  return result + (shown < bytes.size() ? "...'" : "'");
}

std::string excerpts(const std::vector<std::string>& names) {
  constexpr std::size_t kShownNames = 20;
  std::string result;
  for (std::size_t i = 0; i < std::min(names.size(), kShownNames); ++i) {
    result += (i == 0 ? "" : ", ") + excerpt(names[i]);
  }
  return names.size() > kShownNames ? result + ", ..." : result;
}

}  // namespace freshet::stream
