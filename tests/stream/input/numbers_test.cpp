#include "stream/input/numbers.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "stream/input/short_text.hpp"

namespace freshet::stream::testing {
namespace {

TEST_CASE("numbers are read as people write them") {
  CHECK(parse_number("1,234,567.5", 0) == 1234567.5);
  CHECK(parse_number("1.234", 0) == 1.234);
  CHECK(parse_number("1,234", '.') == 1234);
  CHECK(parse_number("1,234", ',') == 1.234);
  CHECK(parse_number("1.234", ',') == 1234);
  CHECK(parse_number("\u22121\u00A0234,5", ',') == -1234.5);
  CHECK(parse_number("+1'234.5", 0) == 1234.5);
  CHECK(parse_number("1,5E+03", ',') == 1500);
  for (const char* text :
       {"1,234", "4,5", "1,23,4", "0,123.5", "1 2", "12%", "", "-", "nan", "1e999", "0x10", "+-1"}) {
    CHECK_FALSE(parse_number(text, 0));
  }
  CHECK_FALSE(parse_number("4.5", ','));
}

TEST_CASE("only some numbers show their decimal mark") {
  for (const char* text : {"4.5", "0.123", "1234.567", "1,234,567"})
    CHECK(mark_evidence(text) == MarkEvidence::point);
  for (const char* text : {"4,5", "0,123", "1.234,5", "1.234.567"})
    CHECK(mark_evidence(text) == MarkEvidence::comma);
  for (const char* text : {"1.234", "-12,345"}) CHECK(mark_evidence(text) == MarkEvidence::either);
  for (const char* text : {"1234", "n.a."}) CHECK(mark_evidence(text) == MarkEvidence::none);
}

TEST_CASE("the quick ways agree with the C library") {
  std::mt19937 random(1);
  for (int round = 0; round < 50'000; ++round) {
    std::string text(1 + random() % 18, '0');
    for (char& c : text) c = static_cast<char>('0' + random() % 10);
    if (round % 3 > 0) text[random() % text.size()] = round % 3 == 1 ? '.' : static_cast<char>(random());
    const bool digits_only = text.find_first_not_of("0123456789") == std::string::npos;
    REQUIRE(parse_epoch_digits(text) ==
            (digits_only && text.size() >= 9 && text.size() <= 16 ? std::stoll(text) : -1));
    REQUIRE(is_plain_ascii(text) ==
            std::ranges::all_of(text, [](unsigned char c) { return c > 0 && c < 128; }));
    const double number = parse_short_number(text, '.');
    if (!std::isnan(number) || (digits_only && text.size() <= 15)) REQUIRE(number == std::stod(text));
  }
}

}  // namespace
}  // namespace freshet::stream::testing
