#include "online_models/core/json_writer.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "online_models/core/random.hpp"

namespace freshet {

TEST_CASE("numbers are written with the shortest digits, however many decimals they have") {
  const auto check = [](double value) {
    REQUIRE(JsonWriter().number(value).view() == fmt::format("{}", value));
  };
  for (const double value : {0.0, -0.0, 0.0001, 0.00001, -429'496.7295, 429'496.7296, 1e300, 0.1 + 0.2})
    check(value);
  Random random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    check((random.skewed(4'000'000'000) - 1000.0) / std::pow(10, random.below(7)));
  }
}

}  // namespace freshet
