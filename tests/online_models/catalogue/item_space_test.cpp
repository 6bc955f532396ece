#include "online_models/core/random.hpp"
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

TEST_CASE("cells find the exact neighbours among vectors of very different lengths that move") {
  std::size_t dimensions = 0;
  SUBCASE("fewer dimensions than signs") { dimensions = 3; }
  SUBCASE("more") { dimensions = 11; }
  Shop shop;
  VectorCells cells(dimensions);
  Random random(2);
  for (int i = 0; i < 60'000; ++i) {
    std::vector<float> vector(dimensions);
    const double first_crowding = i < 20'000 ? 2 : 0;
    for (float& value : vector)
      value = static_cast<float>((first_crowding + random.normal()) * std::array{0.001, 0.2, 10.0}[i % 3]);
    cells.set(shop.add(std::to_string(random.below(20'000)), vector), vector);
  }
  ItemSpace filed = shop.space();
  filed.cells = &cells;
  for (Index item = 0; item < 40; ++item) {
    const Request request({}, {{"item", shop.items.name(item)}});
    const Json found = similar(filed, request).at("items");
    const Json expected = similar(shop.space(), request).at("items");
    REQUIRE(found.size() == expected.size());
    for (std::size_t place = 0; place < found.size(); ++place)
      CHECK(found[place]["item"] == expected[place]["item"]);
  }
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
