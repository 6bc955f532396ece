#include "online_models/core/json_writer.hpp"

#include <fmt/compile.h>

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
  append_number(buffer_, value);
  return *this;
}

JsonWriter& JsonWriter::number(float value) {
  if (!std::isfinite(value)) return raw("null");
  append_number(buffer_, value);
  return *this;
}

}  // namespace freshet
