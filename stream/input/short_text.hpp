#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

#include "stream/input/text.hpp"

/// Quick ways through the ids, times and values that nearly every event has. Each may decline a text, which
/// then goes the general way. They return plain numbers, as an optional costs more here than the work.
namespace freshet::stream {

static_assert(std::endian::native == std::endian::little);

template <typename Word>
std::uint64_t word_at(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

constexpr std::uint64_t in_each_byte(std::uint8_t byte) { return 0x0101'0101'0101'0101U * byte; }

/// Whether a text that is not empty is ASCII without a NUL.
[[gnu::always_inline]] inline bool is_plain_ascii(std::string_view text) {
  const char* const bytes = text.data();
  const std::size_t size = text.size();
  const auto is_positive = [](char c) { return static_cast<signed char>(c) > 0; };
  if (size < 4) return is_positive(bytes[0]) && is_positive(bytes[size / 2]) && is_positive(bytes[size - 1]);
  // Taking 1 from a zero byte sets its top bit.
  const auto faults = [](std::uint64_t word) {
    return (word | (word - in_each_byte(1))) & in_each_byte(0x80);
  };
  if (size < 8)
    return faults(word_at<std::uint32_t>(bytes) << 32 | word_at<std::uint32_t>(bytes + size - 4)) == 0;
  std::uint64_t found = faults(word_at<std::uint64_t>(bytes + size - 8));
  for (std::size_t at = 0; at + 8 < size; at += 8) found |= faults(word_at<std::uint64_t>(bytes + at));
  return found == 0;
}

/// The number that 9 to 16 digits spell, or -1 for any other text.
inline std::int64_t parse_epoch_digits(std::string_view text) {
  if (text.size() < 9 || text.size() > 16) return -1;
  const char* const bytes = text.data();
  const std::uint64_t head = (word_at<std::uint64_t>(bytes) ^ in_each_byte('0')) << 8 * (16 - text.size());
  const std::uint64_t tail = word_at<std::uint64_t>(bytes + text.size() - 8) ^ in_each_byte('0');
  // Each byte now holds 0 to 9 if it was a digit, and only then do it and it plus 6 fit in four bits.
  if (((head | (head + in_each_byte(6)) | tail | (tail + in_each_byte(6))) & in_each_byte(0xF0)) != 0)
    return -1;
  const auto eight_digits = [](std::uint64_t digits) {
    const std::uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00FF'00FF'00FF'00FFU;
    const std::uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000'FFFF'0000'FFFFU;
    return (fours * 10'000 + (fours >> 32)) & 0xFFFF'FFFFU;
  };
  return static_cast<std::int64_t>(eight_digits(head) * 100'000'000 + eight_digits(tail));
}

/// The number that a few digits and perhaps a decimal mark spell, or NaN for any other text. Both parts of
/// the quotient are exact, so it is rounded just as from_chars would.
[[gnu::always_inline]] inline double parse_short_number(std::string_view text, char decimal_mark) {
  constexpr std::size_t kExactDigits = 15;
  constexpr double kDeclined = std::numeric_limits<double>::quiet_NaN();
  if (text.empty() || text.size() > kExactDigits || !is_digit(text.front())) return kDeclined;
  std::int64_t digits = 0;
  std::int64_t scale = 0;
  for (const char c : text) {
    if (is_digit(c)) {
      digits = digits * 10 + (c - '0');
      scale *= 10;
    } else if (c == decimal_mark && scale == 0) {
      scale = 1;
    } else {
      return kDeclined;
    }
  }
  return static_cast<double>(digits) / static_cast<double>(std::max<std::int64_t>(scale, 1));
}

}  // namespace freshet::stream
