#include "online_models/catalogue/histories.hpp"

#include <doctest/doctest.h>

#include <map>

#include "online_models/core/random.hpp"

namespace freshet::catalogue {

TEST_CASE("histories agree with a plain map while ratings are withdrawn, items evicted and users erased") {
  constexpr Index kUsers = 3;
  IdTable items;
  Histories histories;
  std::array<std::map<std::string, float>, kUsers> expected;
  std::array<std::map<std::string, std::int64_t>, kUsers> times;
  for (Index user = 0; user < kUsers; ++user) histories.add_user(user);
  Random random(1);
  for (int step = 1; step <= 30'000; ++step) {
    const std::string id = std::to_string(random.below(2000));
    const Index item = items.intern(id, 1).index;
    const Index user = random.below(kUsers);
    auto& ratings = expected[user];
    REQUIRE(histories.of(user, items).contains(item) == ratings.contains(id));
    const Histories::Entry entry = histories.entry(user, item, items);
    REQUIRE(entry.rating == (ratings.contains(id) ? std::optional(ratings[id]) : std::nullopt));
    REQUIRE((times[user].contains(id) ? entry.ts_ms == times[user][id] : entry.ts_ms < -60'000'000'000'000));
    const float rating = random.below(10) == 0 ? NAN : 0.5F * static_cast<float>(random.below(21)) - 5;
    times[user][id] = static_cast<std::int64_t>((random.uniform() - 0.3) * 4e12);
    histories.set(entry, rating, times[user][id]);
    ratings[id] = rating;
    if (std::isnan(rating)) ratings.erase(id);
    if (random.below(10) == 0) {
      items.erase(item);
      for (Index other = 0; other < kUsers; ++other) {
        expected[other].erase(id);
        times[other].erase(id);
      }
    }
    if (step == 10'000) {
      histories.clear(user);
      ratings.clear();
      times[user].clear();
    }
  }
  for (Index user = 0; user < kUsers; ++user) {
    std::map<std::string, float> held;
    histories.for_each(user, items,
                       [&](Index item, float rating) { held.emplace(items.name(item), rating); });
    CHECK((held == expected[user]));
    histories.clear(user);
  }
  CHECK(histories.size() == 0);
}

TEST_CASE("a long history takes at most 12 bytes an entry with no time, at every length") {
  IdTable items;
  Histories histories;
  histories.add_user(0);
  double most_bytes = 0;
  for (int count = 1; count <= 100'000; ++count) {
    histories.set(histories.entry(0, items.intern(std::to_string(count), 1).index, items), 3);
    if (count > 128) most_bytes = std::max(most_bytes, static_cast<double>(histories.bytes()) / count);
  }
  CHECK(most_bytes <= 12);
  CHECK(histories.size() == 100'000);
}

}  // namespace freshet::catalogue
