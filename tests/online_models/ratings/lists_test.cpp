#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {
namespace {

std::string film_name(int number) { return "m" + std::to_string(number); }
int genre_of(const std::string& film) { return std::stoi(film.substr(1)) % 8; }

}  // namespace

TEST_CASE("a list leaves out rated, hidden and excluded items, honours tags, and still fills") {
  for (const char* lists : {"trending", "sequence"}) {
    INFO(lists);
    Cinema cinema(Json{{"lists", lists}, {"publish_top", 5}});
    // More items than there are trending leaders, so that the oldest must be searched for.
    for (int number = 1; number <= 3000; ++number)
      cinema.rate(std::to_string(number % 50), film_name(number), 3);
    cinema.warm_up();
    const Films top = cinema.list("recommend", {{"n", 15}});
    for (int place = 0; place < 5; ++place) cinema.describe(top[place], {{"hidden", true}});
    Json record;
    for (int place = 5; place < 10; ++place) record = cinema.rate("ann", top[place], 4);
    CHECK(films_in(record.at("recommended")) == cinema.list("recommend", {{"user", "ann"}, {"n", 5}}));

    for (const std::size_t n : {10, 1000}) {
      const auto listed = distinct(cinema.list(
          "recommend", {{"user", "ann"}, {"n", n}, {"exclude", Films(top.begin() + 10, top.end())}}));
      CHECK(listed.size() == n);
      for (const std::string& film : top) CHECK(!listed.contains(film));
    }
    const Films silent{"m301", "m302", "m2999"};
    for (const std::string& film : {silent[0], silent[1], silent[2], top[0], top[5]}) {
      cinema.describe(film, {{"tags", {"silent"}}, {"title", "Title of " + film}});
    }
    const Json tagged = cinema.ask("recommend", {{"user", "ann"}, {"tag", "silent"}}).at("items");
    CHECK(distinct(films_in(tagged)) == distinct(silent));
    CHECK(tagged.at(0).at("title") == "Title of " + films_in(tagged).at(0));
  }
}

TEST_CASE("an unknown user gets the popular list, which follows what is rated now") {
  Cinema cinema;
  CHECK(cinema.list("recommend").empty());
  cinema.warm_up();
  for (int fan = 0; fan < 300; ++fan) cinema.rate("fan" + std::to_string(fan), "premiere", 4);
  const Json answer = cinema.ask("recommend", {{"user", "nobody"}});
  CHECK(answer.at("source") == "popular");
  CHECK(films_in(answer.at("items")).at(0) == "premiere");
  CHECK(cinema.ask("recommend", {{"user", "u1"}}).at("source") == "personal");
  CHECK(cinema.ask("predict", {{"user", "nobody"}, {"item", "m1"}}).at("known_user") == false);
}

TEST_CASE("a visitor's few ratings give a personal list, and similar films share a genre") {
  for (const std::string& method : kind().methods) {
    INFO(method);
    Cinema cinema(Json{{"method", method}});
    cinema.warm_up({.keys = 1000, .items = 200, .events = 60'000});
    for (const int genre : {1, 5}) {
      Json ratings = Json::array({{{"item", "unheard of"}, {"rating", 1}}});
      for (int number = 1; number <= 32; number += 4) {
        ratings.push_back({{"item", film_name(number)}, {"rating", number % 8 == genre ? 5 : 1}});
      }
      const Json answer = cinema.ask("recommend", {{"ratings", ratings}});
      CHECK(answer.at("source") == "personal");
      for (const std::string& film : films_in(answer.at("items"))) {
        CHECK(genre_of(film) != (genre + 4) % 8);
        CHECK(!distinct(films_in(ratings)).contains(film));
      }
    }
    double of_own_genre = 0;
    for (int number = 1; number <= 40; ++number)
      of_own_genre += static_cast<double>(
          std::ranges::count(cinema.list("similar", {{"item", film_name(number)}}), number % 8, genre_of));
    CHECK(of_own_genre / 40 >= 8);
  }
}

TEST_CASE("a visitor's bad rating is refused") {
  const Cinema cinema;
  for (const char* ratings :
       {R"([{"item":"m1","rating":11}])", R"([{"item":"m1"}])", R"([{"item":"m1","rating":"4"}])", "[4]"}) {
    const auto result =
        answer(*kind().query("recommend"), *cinema.model, Request({}, {{"ratings", Json::parse(ratings)}}));
    REQUIRE(!result);
    CHECK(result.error().status == 400);
  }
}

TEST_CASE("rank orders the given items by their predictions, once each, and keeps rated and unknown ones") {
  Cinema cinema;
  cinema.warm_up().describe("m4", {{"hidden", true}});
  cinema.rate("u1", "m1", 4);
  const Json ranked =
      cinema.ask("rank", {{"user", "u1"}, {"items", {"m1", "m2", "m3", "m4", "m2", "new"}}})["items"];
  CHECK(ranked.size() == 4);
  CHECK(distinct(films_in(ranked)) == distinct({"m1", "m2", "m3", "new"}));
  CHECK(std::is_sorted(ranked.begin(), ranked.end(),
                       [](auto& a, auto& b) { return a["predicted"] > b["predicted"]; }));
  for (const Json& entry : ranked) CHECK(entry["predicted"] == cinema.predict("u1", entry["item"]));
}

TEST_CASE("sequence lists offer the sequel, to users and to visitors, and may be switched on and off") {
  Cinema before(Json{{"lists", "trending"}});
  Cinema cinema(Json{{"lists", "sequence"}});
  load_from_string(*cinema.model, save_to_string(*before.warm_up().model));
  CHECK(cinema.list("recommend", {{"user", "u1"}}).size() == 10);
  for (int user = 0; user < 3000; ++user) {
    for (const char* part : {"first", "second"})
      cinema.rate(std::to_string(user), part + std::to_string(user % 100), 4);
  }
  cinema.rate("ann", "first7", 4);
  CHECK(cinema.list("recommend", {{"user", "ann"}}).at(0) == "second7");
  CHECK(cinema.list("recommend", Json::parse(R"({"ratings":[{"item":"first9","rating":4}]})")).at(0) ==
        "second9");

  Cinema after(Json{{"lists", "trending"}});
  load_from_string(*after.model, save_to_string(*cinema.model));
  CHECK(after.predict("ann", "m1") == cinema.predict("ann", "m1"));
  CHECK(after.model->memory_bytes() < cinema.model->memory_bytes());
}

}  // namespace freshet::ratings
