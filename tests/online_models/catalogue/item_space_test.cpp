#include <set>

#include "online_models/catalogue/pages.hpp"
#include "tests/online_models/catalogue/shop.hpp"

namespace freshet::catalogue {

TEST_CASE("similar lists the nearest allowed items, without the item itself") {
  Shop shop;
  shop.add("origin", {0, 0});
  shop.add("far", {30, 40});
  shop.add("hidden", {0, 1});
  shop.add("evicted", {1, 0});
  shop.add("near", {3, 4});
  shop.put("hidden", {{"hidden", true}});
  shop.put("near", {{"title", "Near"}});
  shop.evict("evicted");
  CHECK(similar(shop.space(), Request({}, {{"item", "origin"}})) == Json::parse(R"({"items":[
        {"item":"near","title":"Near","distance":5}, {"item":"far","distance":50}]})"));
  CHECK_THROWS_WITH_AS(similar(shop.space(), Request({}, {{"item", "evicted"}})),
                       "item 'evicted' is not known", BadRequest);
}

TEST_CASE("a list holds at most so many items of one tag or artist, but for a tag that is asked for") {
  Shop shop;
  for (int number = 0; number <= 12; ++number) {
    shop.add(std::to_string(number), {static_cast<float>(number), 0});
    shop.put(std::to_string(number), {{"tags", {"all", number <= 6 ? "low" : "high"}},
                                      {"artist", number % 6 < 3 ? "a" : std::to_string(number)}});
  }
  std::vector<std::string> listed;
  const Json answer = similar(shop.space(), Request({}, {{"item", "0"}, {"tag", "all"}, {"max_per_tag", 2}}));
  for (const Json& entry : answer.at("items")) listed.push_back(entry.at("item"));
  CHECK(listed == std::vector<std::string>{"1", "2", "9", "10"});
}

TEST_CASE("descriptions are read back one by one, or each once in pages") {
  Shop shop;
  shop.add("undescribed");
  for (int number = 0; number < 25; ++number)
    shop.put(std::to_string(number), {{"title", "T"}, {"hidden", number == 3}});
  shop.put("3", {{"artist", "Low Tide"}});
  shop.put("3", {{"tags", {"folk"}}});
  shop.remove("7");
  const auto one = [&](const char* id) { return one_description(shop.space(), Request({}, {{"item", id}})); };
  CHECK(one("3") ==
        Json::parse(R"({"item":"3","title":"T","tags":["folk"],"artist":"Low Tide","hidden":true})"));
  CHECK(one("undescribed") == Json::parse(R"({"item":"undescribed","hidden":false})"));
  CHECK_THROWS_WITH_AS(one("7"), "item '7' is not known", BadRequest);

  std::multiset<std::string> ids;
  for (Json after = "0"; !after.is_null();) {
    const Json page = page_of_descriptions(shop.space(), Request({}, {{"limit", 10}, {"after", after}}));
    CHECK(page.at("items").size() <= 10);
    for (const Json& entry : page.at("items")) ids.insert(entry.at("item").get<std::string>());
    after = page.at("next");
  }
  CHECK(ids.size() == 24);
  CHECK(std::set(ids.begin(), ids.end()).size() == 24);
}

TEST_CASE("an artist that only events have named goes with its item, and never replaces one that was given") {
  Shop shop;
  shop.put("described", {{"artist", "Given"}});
  for (const char* id : {"described", "bare"}) shop.catalogue.note_artist(shop.add(id), id, "Heard");
  CHECK(shop.catalogue.describe("bare").at("artist") == "Heard");
  for (const char* id : {"described", "bare"}) shop.evict(id);
  CHECK(shop.catalogue.describe("described").at("artist") == "Given");
  CHECK(shop.catalogue.size() == 1);
  CHECK(!shop.catalogue.find_artist("Heard"));
}

TEST_CASE("the map recovers the plane that the most active items lie in") {
  // A grid with variances 6 and 2/3, turned into the plane of (0.6, 0.8, 0) and (0, 0, 1), and shifted.
  Shop shop;
  std::vector<std::pair<float, float>> grid;
  for (const float x : {-3.0F, 0.0F, 3.0F}) {
    for (const float y : {-1.0F, 0.0F, 1.0F}) {
      shop.add(std::to_string(grid.size()), {5 + 0.6F * x, 0.8F * x, y - 2});
      grid.emplace_back(x, y);
    }
  }
  shop.add("inactive", {100, -100, 100});
  const Json answer = map(shop.space(), Request({}, {{"n", 9}}));
  REQUIRE(answer["items"].size() == 9);
  for (std::size_t i = 0; i < grid.size(); ++i) {
    CHECK(answer["items"][i]["x"].get<double>() == doctest::Approx(grid[i].first));
    CHECK(answer["items"][i]["y"].get<double>() == doctest::Approx(grid[i].second));
  }
  CHECK(answer["explained"][0].get<double>() == doctest::Approx(0.9));
  CHECK(answer["explained"][1].get<double>() == doctest::Approx(0.1));
}

TEST_CASE("the map of no item or of one is well formed") {
  Shop shop;
  CHECK(map(shop.space(), Request())["items"].empty());
  shop.add("only", {1});
  CHECK(map(shop.space(), Request()) ==
        Json::parse(R"({"items":[{"item":"only","x":0,"y":0}],"explained":[0,0]})"));
}

}  // namespace freshet::catalogue
