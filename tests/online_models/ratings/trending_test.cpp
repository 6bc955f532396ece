#include "online_models/ratings/lists/trending.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "online_models/core/random.hpp"

namespace freshet::ratings {

TEST_CASE("trending counts fade by the longer of the two half-lives, and the leaders outweigh all others") {
  constexpr Index kItems = 5000;
  constexpr int kRatings = 200'000;
  for (const auto& [gap_ms, half_life] : {std::pair(1000, 1600.0), std::pair(1, 16'000.0)}) {
    Trending trending({.ratings = 1600, .ms = 16'000});
    trending.add_item(kItems - 1);
    std::vector<double> counts(kItems);
    Random random(1);
    for (int rating = 1; rating <= kRatings; ++rating) {
      const Index item = (random.skewed(kItems) + rating / 50'000 * 1000) % kItems;
      trending.count(item, std::int64_t{rating} * gap_ms);
      counts[item] += std::exp2((rating - kRatings) / half_life);
    }
    trending.clear(4000);
    counts[4000] = 0;

    const auto lightest =
        std::ranges::max_element(trending.leaders(), std::greater(), &Trending::Leader::weight);
    for (Index item = 0; item < kItems; ++item) {
      if (counts[item] > 0.01)
        REQUIRE(std::abs(trending.log_count(trending.weight(item)) - std::log(counts[item])) < 0.12);
      if (!trending.leads(item)) REQUIRE(trending.weight(item) <= lightest->weight);
    }
    for (const auto [weight, item] : trending.leaders()) REQUIRE(weight == trending.weight(item));
    CHECK(!trending.leads(4000));
  }
}

}  // namespace freshet::ratings
