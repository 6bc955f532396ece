#include "stream/input/base64.hpp"

#include <doctest/doctest.h>

namespace freshet::stream {

TEST_CASE("base64 is written padded, and read with or without padding") {
  for (const auto& [bytes, text] : {std::pair<std::string, std::string>{"", ""},
                                    {"f", "Zg=="},
                                    {"fo", "Zm8="},
                                    {"foobar", "Zm9vYmFy"},
                                    {std::string("\xFB\xFF\0\0", 4), "+/8AAA=="}}) {
    CHECK(to_base64(bytes) == text);
    CHECK(from_base64(text) == bytes);
    CHECK(from_base64(text.substr(0, text.find('='))) == bytes);
  }
}

TEST_CASE("base64 with a character outside the alphabet is refused") {
  for (const char* text : {"4.5", "Zm9-", " Zm9", "    Zm9v", "Zm9v\n", "Zm9v----", "Zm\xC3\xA9"})
    CHECK(from_base64(text) == std::nullopt);
}

}  // namespace freshet::stream
