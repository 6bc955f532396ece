#include <set>

#include "online_models/core/random.hpp"
#include "tests/online_models/catalogue/shop.hpp"

namespace freshet::catalogue {
namespace {

std::set<std::string> allowed(const Shop& shop, const Json& arguments) {
  const ListFilter filter(shop.catalogue, shop.items, Request({}, arguments));
  std::set<std::string> ids;
  filter.for_each_candidate([&](Index item) {
    if (filter.allows(item)) ids.emplace(shop.items.name(item));
  });
  return ids;
}

}  // namespace

TEST_CASE("a PUT changes only the fields given, and a DELETE clears them all") {
  Shop shop;
  const Index item = shop.add("a");
  shop.put("a", {{"title", "Alien"}, {"tags", {"space", "horror", "space"}}});
  shop.put("a", {{"hidden", true}});
  CHECK(shop.catalogue.hidden(item));
  CHECK(shop.catalogue.describe("a") ==
        Json{{"item", "a"}, {"title", "Alien"}, {"tags", {"space", "horror"}}});
  shop.put("a", {{"tags", Json::array()}});
  CHECK(shop.catalogue.hidden(item));
  CHECK(shop.catalogue.describe("a") == Json{{"item", "a"}, {"title", "Alien"}});
  shop.remove("a");
  CHECK(!shop.catalogue.hidden(item));
  CHECK(shop.catalogue.describe("a") == Json{{"item", "a"}});
  CHECK(shop.catalogue.bytes() == 0);
}

TEST_CASE("a description may precede an item and outlives it, and does not pass to its index's next owner") {
  Shop shop;
  shop.put("a", {{"hidden", true}});
  const Index item = shop.add("a");
  CHECK(shop.catalogue.hidden(item));
  shop.evict("a");
  REQUIRE(shop.add("b") == item);
  CHECK(!shop.catalogue.hidden(item));
  CHECK(shop.catalogue.hidden(shop.add("a")));
}

TEST_CASE("a filter judges ids that the model has not seen") {
  Shop shop;
  for (const char* id : {"shown", "excluded", "hidden"}) shop.put(id, {{"tags", {"new"}}});
  shop.put("hidden", {{"hidden", true}});
  const ListFilter filter(shop.catalogue, shop.items, Request({}, {{"tag", "new"}, {"exclude", "excluded"}}));
  CHECK(filter.allows("shown"));
  for (const char* id : {"excluded", "hidden", "untagged"}) CHECK(!filter.allows(id));
}

TEST_CASE("filters agree with a plain map through random changes, saves and loads") {
  struct Expected {
    bool live = false;
    bool hidden = false;
    std::set<std::string> tags;
  };
  std::map<std::string, Expected> expected;
  Shop shop;
  Random random(1);
  const auto some = [&](std::uint32_t bound) { return std::to_string(random.below(bound)); };
  for (int step = 0; step < 3000; ++step) {
    const std::string id = some(30);
    Expected& item = expected[id];
    const std::uint32_t action = random.below(5);
    if (action == 0) {
      item.live = !item.live;
      item.live ? void(shop.add(id)) : shop.evict(id);
    } else if (action == 1) {
      item.hidden = random.below(3) == 0;
      shop.put(id, {{"hidden", item.hidden}});
    } else if (action == 2) {
      item = {item.live, false, {}};
      shop.remove(id);
    } else {
      item.tags = {some(3), some(12)};
      shop.put(id, {{"tags", item.tags}});
    }
    if (step % 100 == 0) load_from_string(shop.catalogue, save_to_string(shop.catalogue));

    std::set<std::string> tags;
    for (std::uint32_t count = random.below(3); count > 0; --count) tags.insert(some(13));
    const std::string excluded = some(30);
    std::set<std::string> ids;
    for (const auto& [other, state] : expected) {
      if (state.live && !state.hidden && other != excluded && std::ranges::includes(state.tags, tags)) {
        ids.insert(other);
      }
    }
    REQUIRE(allowed(shop, {{"tag", tags}, {"exclude", excluded}}) == ids);
  }
}

TEST_CASE("descriptions stop at half of the memory limit, and can still be deleted") {
  Shop shop;
  shop.memory_limit = 20'000;
  int count = 0;
  while (!shop.put(std::to_string(count), {{"title", std::string(200, 't')}, {"tags", {count}}})) ++count;
  CHECK(count > 10);
  CHECK(shop.catalogue.bytes() <= 10'000);
  const std::string full = save_to_string(shop.catalogue);
  CHECK(shop.put("more", {{"title", std::string(1000, 't')}})->cause == "memory");
  CHECK((save_to_string(shop.catalogue) == full));
  shop.memory_limit = 100;
  CHECK(!shop.remove("0"));
}

TEST_CASE("a bad description is refused by the name of its field") {
  const auto refuses = [](const Json& fields, const char* word) {
    CHECK_THROWS_WITH_AS(item_commands().front().check({"items", "a", false, Request({}, fields)}),
                         doctest::Contains(word), BadRequest);
  };
  refuses(Json::object(), "'hidden', 'title', 'tags' or 'artist'");
  refuses({{"hidden", "perhaps"}}, "'hidden'");
  refuses({{"title", std::string(1025, 't')}}, "'title'");
  refuses({{"tags", {""}}}, "'tags'");
  refuses({{"tags", std::vector<int>(65)}}, "'tags'");
}

}  // namespace freshet::catalogue
