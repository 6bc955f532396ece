#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "online_models/sequence/whitening.hpp"

namespace freshet::sequence {

TEST_CASE("a tally decays, and gives up its lowest count for a newcomer") {
  Tally tally{};
  const auto item = [](Index index) { return ItemRef{index, index + 1}; };
  tally.add(item(0), 1);
  tally.add(item(0), 1);
  CHECK(tally.size() == 1);
  CHECK(tally.total() == doctest::Approx(1.998));
  for (Index index = 1; index <= Tally::kSlots; ++index) tally.add(item(index), 1);
  CHECK(tally.size() == Tally::kSlots);
  CHECK(tally.find(item(1)) == Tally::kSlots);
  CHECK(tally.counts[tally.find(item(0))] == doctest::Approx(1.998 * std::pow(0.998, Tally::kSlots)));
  CHECK(tally.counts[tally.find(item(Tally::kSlots))] == 1);
}

TEST_CASE("a count table is exact while it has room, and then keeps the frequent items in bounded memory") {
  constexpr std::size_t kBuckets = 8;
  const auto item = [](Index index) { return ItemRef{index, index + 1}; };
  CountTable table({.most_buckets = kBuckets, .most_total = 1e6});
  Random random(4);
  std::map<Index, float> counts;
  const auto count = [&](Index index) {
    table.add(0, item(index), {.after = 0.25F, .before = 0.5F});
    counts[index] += 0.75F;
  };
  for (int step = 0; step < 200; ++step) count(random.below(6));
  for (const auto& [index, expected] : counts) CHECK(table.find(0, item(index)) == expected);

  for (int step = 0; step < 10'000; ++step)
    count(step % 2 == 0 ? random.below(20) : 100 + random.below(100'000));
  for (Index index = 0; index < 20; ++index)
    CHECK(table.find(0, item(index)) == doctest::Approx(counts[index]).epsilon(0.1));
  CHECK(table.total(0) == doctest::Approx(0.75 * 10'200));
  CHECK(table.buckets(0).size() == kBuckets);
}

TEST_CASE("whitening leaves gradients uncorrelated, and of one size") {
  Whitening whitening;
  Random random(6);
  const auto draw = [&] {
    Whitening::Gradient gradient;
    const double shared = 3 * random.normal();
    for (std::size_t i = 0; i < gradient.size(); ++i)
      gradient[i] = static_cast<float>(shared + static_cast<double>(1 + i % 4) * random.normal());
    return gradient;
  };
  constexpr int kDraws = 10'000;
  for (int step = 0; step < kDraws; ++step) whitening.learn(draw());
  Whitening::Matrix scatter = Whitening::Matrix::Zero();
  for (int step = 0; step < kDraws; ++step) {
    const Eigen::Vector<float, feature::count> white =
        whitening.matrix() * Eigen::Vector<float, feature::count>(draw().data());
    scatter += white * white.transpose() / kDraws;
  }
  CHECK((scatter / scatter.diagonal().mean() - Whitening::Matrix::Identity()).cwiseAbs().maxCoeff() < 0.1);
}

TEST_CASE("draws follow popularity, and never land on a removed item") {
  constexpr Index kCatalogue = 10;
  Random random(2);
  Items items;
  for (Index item = 0; item < kCatalogue; ++item) items.add(item);
  for (int play = 0; play < 5000; ++play) items.count_play(random.skewed(kCatalogue), random);
  items.remove(0);
  items.remove(1);
  items.add(1);
  CHECK(items.facts(1).recent_plays == 0);

  std::vector<Index> drawn(200'000);
  drawn.resize(items.draw(drawn, true, random));
  CHECK(std::ranges::count(drawn, 0U) == 0);
  double total = 0;
  for (Index item = 1; item < kCatalogue; ++item) total += items.facts(item).recent_plays + 1;
  for (Index item = 1; item < kCatalogue; ++item) {
    const double share = static_cast<double>(std::ranges::count(drawn, item)) / drawn.size();
    CHECK(std::abs(share - (items.facts(item).recent_plays + 1) / total) < 0.005);
  }
}

TEST_CASE("the chart stays in order through plays and removals, and follows a change of fashion") {
  constexpr Index kCatalogue = 200;
  Random random(3);
  Items items;
  for (int play = 0; play < 60'000; ++play) {
    const Index item = play < 30'000 ? random.skewed(kCatalogue) : kCatalogue - 1 - random.skewed(kCatalogue);
    if (!items.live(item)) items.add(item);
    items.count_play(item, random);
    if (play % 500 == 0 && item != kCatalogue - 1) items.remove(item);
    REQUIRE(std::ranges::all_of(items.chart(), [&](ItemRef charted) { return items.current(charted); }));
    REQUIRE(std::ranges::is_sorted(items.chart(), std::greater(),
                                   [&](ItemRef charted) { return items.facts(charted.index).recent_plays; }));
  }
  CHECK(items.chart().size() == Items::kChartLength);
  CHECK(items.chart()[0].index == kCatalogue - 1);
}

}  // namespace freshet::sequence
