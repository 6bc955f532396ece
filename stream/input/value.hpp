#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stream/input/reading.hpp"

namespace freshet::stream {

/// What a record or row holds in one place, before it is taken as an id, a number or a time.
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

using Fields = std::array<Value, kFieldCount>;

/// Room for any number as text.
using Digits = std::array<char, 32>;

/// The value as text, with whole numbers written without a point. May be a view of `digits`.
std::string_view text_of(const Value& value, Digits& digits);

/// The value for a message.
std::string shown(const Value& value);

}  // namespace freshet::stream
