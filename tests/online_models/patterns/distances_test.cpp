#include <doctest/doctest.h>

#include <bit>
#include <string>

#include "online_models/core/random.hpp"
#include "online_models/patterns/common_subsequence.hpp"
#include "online_models/patterns/nearest.hpp"
#include "online_models/patterns/time_warping.hpp"

namespace freshet::patterns {
namespace {

using Values = std::vector<double>;

double full_table_cost(const Values& a, const Values& b, std::size_t band) {
  const auto reach = std::max<std::int64_t>(band, std::abs(std::ssize(a) - std::ssize(b)));
  std::vector<Values> table(a.size() + 1, Values(b.size() + 1, INFINITY));
  table[0][0] = 0;
  for (std::int64_t i = 1; i <= std::ssize(a); ++i) {
    for (std::int64_t j = 1; j <= std::ssize(b); ++j) {
      if (std::abs(i - j) > reach) continue;
      table[i][j] = std::pow(a[i - 1] - b[j - 1], 2) +
                    std::min({table[i - 1][j], table[i][j - 1], table[i - 1][j - 1]});
    }
  }
  return table.back().back();
}

Values random_walk(Random& random) {
  Values values(1 + random.below(50));
  double level = 0;
  for (double& value : values) value = level += random.normal();
  return values;
}

std::size_t longest_by_every_subset(const std::string& a, const std::string& b) {
  int longest = 0;
  for (unsigned subset = 0; subset < 1U << a.size(); ++subset) {
    std::size_t next = 0;
    for (std::size_t i = 0; i < a.size() && next <= b.size(); ++i) {
      if ((subset >> i & 1U) != 0) next = std::min(b.find(a[i], next), b.size()) + 1;
    }
    if (next <= b.size()) longest = std::max(longest, std::popcount(subset));
  }
  return longest;
}

}  // namespace

TEST_CASE("warping absorbs a stretch in time, unless the band forbids it") {
  const Values early{0, 5, 0, 0};
  const Values late{0, 0, 5, 0};
  CHECK(warping_cost(early, late) == 0);
  CHECK(warping_cost(early, late, 0) == 50);
  CHECK(warping_cost(Values{1, 2, 3}, Values{1, 1, 2, 2, 4}) == 1);
}

TEST_CASE("warping equals the full table, and its bound and cutoff never hide the cost") {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Values a = random_walk(random);
    Values b = random_walk(random);
    if (trial % 3 == 0) b.resize(a.size());
    const std::size_t band = trial % 4 == 0 ? kNoBand : random.below(8);
    const double cost = warping_cost(a, b, band);
    REQUIRE(cost == doctest::Approx(full_table_cost(a, b, band)));
    REQUIRE(warping_cost(a, b, band, cost) == cost);
    REQUIRE(WarpingBound(a, band).to(b) <= cost * (1 + 1e-12));
  }
  CHECK(std::isinf(warping_cost(Values(100, 0), Values(100, 1), kNoBand, 5)));
}

TEST_CASE("the pruned search finds what an exhaustive one does") {
  Random random(2);
  std::vector<Pattern<double>> patterns(40);
  for (auto& pattern : patterns) pattern.sequence = random_walk(random);
  for (int trial = 0; trial < 100; ++trial) {
    const Values values = random_walk(random);
    const std::size_t band = trial % 2 == 0 ? kNoBand : 3;
    Values costs;
    for (const auto& pattern : patterns) costs.push_back(full_table_cost(values, pattern.sequence, band));
    const Match match = nearest_by_warping(patterns, values, band);
    REQUIRE(match.pattern == std::ranges::min_element(costs) - costs.begin());
    REQUIRE(match.distance == doctest::Approx(std::sqrt(costs[match.pattern])));
  }
}

TEST_CASE("normalising keeps the shape alone") {
  Values step{1e9, 1e9 + 4};
  z_normalise(step);
  CHECK(step == Values{-1, 1});
  Values constant(7, 0.1);
  z_normalise(constant);
  CHECK(constant == Values(7, 0));
}

TEST_CASE("the longest common subsequence equals brute force") {
  CHECK(longest_common_subsequence<char>(std::string("AGCAT"), std::string("GAC")) == 2);
  Random random(3);
  const auto word = [&] {
    std::string letters(random.below(10), 'A');
    for (char& letter : letters) letter = "ACGT"[random.below(4)];
    return letters;
  };
  for (int trial = 0; trial < 500; ++trial) {
    const std::string a = word();
    const std::string b = word();
    REQUIRE(longest_common_subsequence<char>(a, b) == longest_by_every_subset(a, b));
  }
}

}  // namespace freshet::patterns
