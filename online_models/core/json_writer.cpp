#include "online_models/core/json_writer.hpp"

#include <fmt/compile.h>

#include <charconv>
#include <cmath>

namespace freshet {
namespace {

template <class Number>
void append_number(fmt::memory_buffer& buffer, Number value) {
  constexpr std::size_t kLongestNumber = 32;
  const std::size_t start = buffer.size();
  buffer.resize(start + kLongestNumber);
  const char* end = fmt::format_to(buffer.data() + start, FMT_COMPILE("{}"), value);
  buffer.resize(static_cast<std::size_t>(end - buffer.data()));
}

constexpr std::uint32_t kPartsPerUnit = 10'000;

/// Writes `parts` / kPartsPerUnit with no trailing zeros, several times sooner than the general way.
void append_short_decimal(fmt::memory_buffer& buffer, bool negative, std::uint32_t parts) {
  constexpr std::size_t kLongest = 12;
  const std::size_t start = buffer.size();
  buffer.resize(start + kLongest);
  char* out = buffer.data() + start;
  if (negative) *out++ = '-';
  out = std::to_chars(out, buffer.data() + buffer.size(), parts / kPartsPerUnit).ptr;
  std::uint32_t rest = parts % kPartsPerUnit;
  char* end = out + (rest == 0 ? 0 : 1);
  *out++ = '.';
#pragma GCC unroll 4
  for (std::uint32_t place = kPartsPerUnit / 10; place > 0; place /= 10) {
    end += rest == 0 ? 0 : 1;
    *out++ = static_cast<char>('0' + rest / place);
    rest %= place;
  }
  buffer.resize(static_cast<std::size_t>(end - buffer.data()));
}

}  // namespace

JsonWriter& JsonWriter::escaped(std::string_view utf8) {
  std::size_t plain_from = 0;
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const auto byte = static_cast<unsigned char>(utf8[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    raw(utf8.substr(plain_from, i - plain_from));
    raw(byte < ' ' ? fmt::format("\\u{:04x}", byte) : std::string{'\\', utf8[i]});
    plain_from = i + 1;
  }
  return plain_from < utf8.size() ? raw(utf8.substr(plain_from)) : *this;
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  append_number(buffer_, value);
  return *this;
}

JsonWriter& JsonWriter::number(double value) {
  if (!std::isfinite(value)) return raw("null");
  const double parts = std::rint(std::abs(value) * kPartsPerUnit);
  if (parts <= UINT32_MAX && parts / kPartsPerUnit == std::abs(value)) {
    append_short_decimal(buffer_, std::signbit(value), static_cast<std::uint32_t>(parts));
  } else {
    append_number(buffer_, value);
  }
  return *this;
}

JsonWriter& JsonWriter::number(float value) {
  if (!std::isfinite(value)) return raw("null");
  append_number(buffer_, value);
  return *this;
}

}  // namespace freshet
