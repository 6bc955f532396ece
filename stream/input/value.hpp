#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stream/input/reading.hpp"

namespace freshet::stream {

/// What a record or row holds in one place, before it is taken as an id, a number, a flag or a time.
struct Value {
  enum class Type : std::uint8_t {
    absent,
    null,
    text,
    cell,  ///< A table's text, which may have been a number before it was written.
    integer,
    large,  ///< From 2^63 to 2^64: `integer` holds its bits.
    real,
    instant,  ///< `integer` is known to be in epoch milliseconds.
    flag,     ///< `text` is "true" or "false".
    nested,   ///< `text` says what it is.
  };

  Type type = Type::absent;
  bool implied = false;     ///< An envelope gave it, not a field of the event.
  std::string_view name{};  ///< Where it was found.
  std::string_view text{};
  std::int64_t integer = 0;
  double real = 0;

  [[nodiscard]] bool is_text() const { return type == Type::text || type == Type::cell; }
  /// Whether it is absent, null or an empty text.
  [[nodiscard]] bool blank() const { return type <= Type::cell && text.empty(); }
};

/// What a record or row holds for each field. Extras take room only up to the last that was found, so that
/// an event without any pays nothing for them.
class Fields {
 public:
  /// `field` is below `size()`, as all but the extras always are.
  Value& operator[](std::size_t field) { return values_[field]; }
  const Value& operator[](std::size_t field) const { return values_[field]; }
  /// Any field. Those that this adds are absent. References to the others stay valid.
  Value& extend_to(std::size_t field) {
    while (size_ <= field) values_[size_++] = {};
    return values_[field];
  }
  void drop_extras() { size_ = kFirstExtraField; }

  [[nodiscard]] std::size_t size() const { return size_; }
  Value* begin() { return values_.data(); }
  Value* end() { return values_.data() + size_; }

 private:
  std::array<Value, kMaxFields> values_;
  std::size_t size_ = kFirstExtraField;
};

/// Room for any number as text.
using Digits = std::array<char, 32>;

/// The value as text, with whole numbers written without a point. May be a view of `digits`.
std::string_view text_of(const Value& value, Digits& digits);

/// The value for a message.
std::string shown(const Value& value);

}  // namespace freshet::stream
