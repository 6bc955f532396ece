#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet {

/// Appends JSON to a buffer, for records written per event, where building a document would cost ten times
/// more.
class JsonWriter {
 public:
  /// Punctuation and names that need no escaping.
  [[gnu::always_inline]] JsonWriter& raw(std::string_view json) {
    json.copy(room(json.size()), json.size());
    size_ += json.size();
    return *this;
  }
  /// A quoted string. `utf8` must be valid UTF-8.
  [[gnu::always_inline]] JsonWriter& text(std::string_view utf8) { return raw("\"").escaped(utf8).raw("\""); }
  /// Part of a string, without quotes.
  JsonWriter& escaped(std::string_view utf8);
  JsonWriter& integer(std::int64_t value);
  /// The shortest digits that read back as the same value; null if it is not finite.
  JsonWriter& number(double value);
  JsonWriter& number(float value);

  [[nodiscard]] std::string_view view() const { return {buffer_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  /// Where the next `bytes` bytes may be written.
  [[gnu::always_inline]] char* room(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) [[unlikely]]
      grow(bytes);
    return buffer_.data() + size_;
  }
  void grow(std::size_t bytes);
  JsonWriter& end_at(const char* end) {
    size_ = static_cast<std::size_t>(end - buffer_.data());
    return *this;
  }

  std::string buffer_;
  std::size_t size_ = 0;
};

}  // namespace freshet
