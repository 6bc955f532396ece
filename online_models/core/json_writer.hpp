#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <string_view>

namespace freshet {

/// Appends JSON to a buffer, for records written per event, where building a document would cost ten times
/// more.
class JsonWriter {
 public:
  /// Punctuation and names that need no escaping.
  JsonWriter& raw(std::string_view json) {
    const std::size_t start = buffer_.size();
    buffer_.resize(start + json.size());
    std::memcpy(buffer_.data() + start, json.data(), json.size());
    return *this;
  }
  /// A quoted string. `utf8` must be valid UTF-8.
  JsonWriter& text(std::string_view utf8) { return raw("\"").escaped(utf8).raw("\""); }
  /// Part of a string, without quotes.
  JsonWriter& escaped(std::string_view utf8);
  JsonWriter& integer(std::int64_t value);
  /// The shortest digits that read back as the same value; null if it is not finite.
  JsonWriter& number(double value);
  JsonWriter& number(float value);

  [[nodiscard]] std::string_view view() const { return {buffer_.data(), buffer_.size()}; }
  void clear() { buffer_.clear(); }

 private:
  fmt::memory_buffer buffer_;
};

}  // namespace freshet
