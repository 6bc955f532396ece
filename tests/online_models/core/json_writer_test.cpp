#include "online_models/core/json_writer.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "online_models/core/random.hpp"

namespace freshet {

TEST_CASE("numbers are written with the shortest digits, however many decimals they have") {
  const auto check = [](double value) {
    REQUIRE(JsonWriter().number(value).view() == fmt::format("{}", value));
  };
  for (const double value : {0.0, -0.0, 0.0001, 0.00001, 9999.9999, 10'000.0, 1e300, 0.1 + 0.2}) check(value);
  Random random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    check((random.skewed(4'000'000'000) - 1000.0) / std::pow(10, random.below(7)));
  }
}

TEST_CASE("whole numbers of every length are written in full") {
  Random random(2);
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::uint64_t bits = random.next();
    const auto value = static_cast<std::int64_t>(bits >> random.below(64));
    REQUIRE(JsonWriter().integer(value).view() == std::to_string(value));
  }
  CHECK(JsonWriter().integer(99'999'999).raw(",").integer(100'000'000).view() == "99999999,100000000");
}

TEST_CASE("text is escaped where JSON needs it") {
  JsonWriter json;
  const std::string_view expected = R"("a\"b\\\u000aé")";
  CHECK(json.text("a\"b\\\né").view() == expected);
}

}  // namespace freshet
