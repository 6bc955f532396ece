#include "online_models/core/json_writer.hpp"

#include <fmt/compile.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace freshet {
namespace {

constexpr std::size_t kLongestNumber = 32;
constexpr std::uint64_t kEightDigits = 100'000'000;
constexpr std::uint64_t kZeroCharacters = 0x3030303030303030;

/// The digits of a number below kEightDigits, a byte each and the first lowest. Multiplications stand in for
/// divisions, so that the halves, and then the quarters, are split at once.
[[gnu::always_inline]] inline std::uint64_t digits_of(std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t halves = number / 10'000 | number % 10'000 << 32;
  const std::uint64_t hundreds = (halves * 10'486 >> 20) & 0x0000007f0000007f;
  const std::uint64_t quarters = hundreds | (halves - 100 * hundreds) << 16;
  const std::uint64_t tens = (quarters * 103 >> 10) & 0x000f000f000f000f;
  return tens | (quarters - 10 * tens) << 8;
}

/// Writes eight bytes, of which the first `count` digits are meant. Returns their end.
char* put_digits(char* out, std::uint64_t digits, int count) {
  digits |= kZeroCharacters;
  std::memcpy(out, &digits, sizeof digits);
  return out + count;
}

/// The same without leading zeros.
char* put_leading_digits(char* out, std::uint64_t digits, int count) {
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 8 * (count - 1)) / 8;
  return put_digits(out, digits >> 8 * zeros, count - zeros);
}

}  // namespace

[[gnu::noinline]] void JsonWriter::grow(std::size_t bytes) { buffer_.resize(2 * (size_ + bytes)); }

JsonWriter& JsonWriter::escaped(std::string_view utf8) {
  constexpr std::size_t kLongestEscape = 6;
  char* out = room(kLongestEscape * utf8.size());
  for (const char character : utf8) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ') [[unlikely]] {
      out = fmt::format_to(out, "\\u{:04x}", byte);
      continue;
    }
    if (byte == '"' || byte == '\\') [[unlikely]]
      *out++ = '\\';
    *out++ = character;
  }
  return end_at(out);
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  char* out = room(kLongestNumber);
  const auto number = static_cast<std::uint64_t>(value);
  if (number < kEightDigits) return end_at(put_leading_digits(out, digits_of(number), 8));
  if (number >= kEightDigits * kEightDigits) return end_at(fmt::format_to(out, FMT_COMPILE("{}"), value));
  out = put_leading_digits(out, digits_of(number / kEightDigits), 8);
  return end_at(put_digits(out, digits_of(number % kEightDigits), 8));
}

JsonWriter& JsonWriter::number(double value) {
  // Up to four decimals are written several times sooner than by the general way.
  constexpr std::uint64_t kPartsPerUnit = 10'000;
  constexpr double kMostExactParts = 1e15;
  const double rounded = std::rint(value * kPartsPerUnit);
  if (!std::signbit(value) && rounded < kMostExactParts && rounded / kPartsPerUnit == value) {
    const auto parts = static_cast<std::uint64_t>(static_cast<std::int64_t>(rounded));
    const std::uint64_t digits = digits_of(parts % kEightDigits);
    const bool is_long = parts >= kEightDigits;
    if (is_long) integer(static_cast<std::int64_t>(parts / kEightDigits));
    char* out = room(kLongestNumber);
    out = is_long ? put_digits(out, digits, 4) : put_leading_digits(out, digits, 4);
    const auto fraction = static_cast<std::uint32_t>(digits >> 32);
    *out = '.';
    return end_at(put_digits(out + (fraction == 0 ? 0 : 1), fraction, 4 - std::countl_zero(fraction) / 8));
  }
  if (!std::isfinite(value)) return raw("null");
  return end_at(fmt::format_to(room(kLongestNumber), FMT_COMPILE("{}"), value));
}

JsonWriter& JsonWriter::number(float value) {
  if (!std::isfinite(value)) return raw("null");
  return end_at(fmt::format_to(room(kLongestNumber), FMT_COMPILE("{}"), value));
}

}  // namespace freshet
