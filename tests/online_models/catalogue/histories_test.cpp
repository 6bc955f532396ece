#include "online_models/catalogue/histories.hpp"

#include <doctest/doctest.h>

#include <map>

#include "online_models/core/random.hpp"

namespace freshet::catalogue {

TEST_CASE("histories agree with a plain map while items are evicted and users erased") {
  constexpr Index kUsers = 3;
  IdTable items;
  Histories histories;
  std::array<std::map<std::string, float>, kUsers> expected;
  for (Index user = 0; user < kUsers; ++user) histories.add_user(user);
  Random random(1);
  for (int step = 1; step <= 30'000; ++step) {
    const std::string id = std::to_string(random.below(2000));
    const Index item = items.intern(id, 1).index;
    const Index user = random.below(kUsers);
    auto& ratings = expected[user];
    REQUIRE(histories.contains(user, item, items) == ratings.contains(id));
    const float rating = 0.5F * static_cast<float>(random.below(21)) - 5;
    const auto before = ratings.contains(id) ? std::optional(ratings[id]) : std::nullopt;
    REQUIRE(histories.record(user, item, rating, items) == before);
    ratings[id] = rating;
    if (random.below(10) == 0) {
      items.erase(item);
      for (auto& others : expected) others.erase(id);
    }
    if (step == 10'000) {
      histories.clear(user);
      ratings.clear();
    }
  }
  for (Index user = 0; user < kUsers; ++user) {
    std::map<std::string, float> held;
    histories.for_each(user, items,
                       [&](Index item, float rating) { held.emplace(items.name(item), rating); });
    CHECK((held == expected[user]));
  }
}

TEST_CASE("a long history takes at most 12 bytes a rating at every length") {
  IdTable items;
  Histories histories;
  histories.add_user(0);
  double most_bytes = 0;
  for (int count = 1; count <= 100'000; ++count) {
    histories.record(0, items.intern(std::to_string(count), 1).index, 3, items);
    if (count > 128) most_bytes = std::max(most_bytes, static_cast<double>(histories.bytes()) / count);
  }
  CHECK(most_bytes <= 12);
  CHECK(histories.size() == 100'000);
}

}  // namespace freshet::catalogue
