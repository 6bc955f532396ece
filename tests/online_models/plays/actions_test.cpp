#include "online_models/core/settings_reader.hpp"
#include "tests/online_models/plays/planted.hpp"

namespace freshet::plays {
namespace {

/// After "lamp", 300 shoppers view "shade" and 120 do `action` with "bulb". Returns what is then offered
/// first.
std::string first_after_lamp(const std::string& action, const Json& settings = Json::object()) {
  Jukebox box(settings);
  Random random(1);
  for (int user = 0; user < 420; ++user) {
    const bool views = random.below(420) < 300;
    box.act(std::to_string(user), "lamp", {{"action", "view"}});
    box.act(std::to_string(user), views ? "shade" : "bulb", {{"action", views ? "view" : action}});
  }
  const Json arguments{{"after", "lamp"}, {"exclude", "lamp"}};
  CHECK(box.list("recommend", arguments).at(0) == box.list("next", arguments).at(0));
  return box.list("next", arguments).at(0);
}

}  // namespace

TEST_CASE("a purchase counts for more than a view, by any usual name, or by the weight that it is given") {
  CHECK(first_after_lamp("view") == "shade");
  for (const char* action : {"pondered", "Playlist Reordered"}) CHECK(first_after_lamp(action) == "shade");
  for (const char* action : {"buy", "PURCHASE", "Order Completed", "Gift Purchased", "giftPurchased"})
    CHECK(first_after_lamp(action) == "bulb");
  CHECK(first_after_lamp("buy", {{"actions", {{"buy", 1}}}}) == "shade");
  CHECK(first_after_lamp("pondered", {{"actions", {{"Pondered", 6}}}}) == "bulb");
  CHECK_THROWS_WITH_AS(Jukebox(Json{{"actions", {{"buy", 50}}}}), doctest::Contains("from -7 to 7"),
                       SettingsError);
}

TEST_CASE("a user's purchases steer their list more than their views, and can be left out of it") {
  Jukebox box = with_genres();
  for (Index number = 0; number < 3; ++number) box.act("ann", song_of(1, number), {{"action", "buy"}});
  for (Index number = 0; number < 4; ++number) box.act("ann", song_of(4, number), {{"action", "view"}});
  const Json answer = box.ask("recommend", {{"user", "ann"}});
  CHECK(answer.at("source") == "personal");
  CHECK(count_of(1, songs_in(answer.at("items"))) >= 8);
  CHECK(genre_of(answer.at("items")[0].at("because")) == 1);
  CHECK(count_of(4, box.list("next", {{"user", "ann"}})) >= 3);

  for (const char* query : {"recommend", "next"}) {
    const auto listed = [&](bool excludes) {
      return distinct(box.list(query, {{"user", "ann"}, {"n", 400}, {"exclude_bought", excludes}}));
    };
    CHECK(listed(false).contains("1-0"));
    CHECK(!listed(true).contains("1-0"));
    CHECK(listed(true).contains("4-0"));
  }
  CHECK(box.list("rank", {{"user", "ann"}, {"items", {"new", "2-9", "4-9", "1-9", "1-9"}}}) ==
        Songs{"1-9", "4-9", "2-9", "new"});
  CHECK(box.ask("recommend", {{"user", "stranger"}}).at("source") == "popular");
}

TEST_CASE("a dislike counts against the song and its like, until the song is liked") {
  Jukebox box = with_genres();
  for (const char* user : {"ann", "bob"}) {
    for (Index number = 0; number < 3; ++number) box.play(user, {song_of(2, number), song_of(5, number)});
    box.play(user, {"5-3", "5-4"});
  }
  Songs published;
  for (const char* song : {"5-4", "5-3", "5-2"})
    published = box.act("ann", song, {{"action", "thumbs_down"}});
  CHECK(count_of(5, box.list("recommend", {{"user", "bob"}})) >= 6);
  CHECK(count_of(5, box.list("recommend", {{"user", "ann"}})) <= 1);
  CHECK(count_of(5, published) <= 1);
  for (const char* query : {"next", "recommend"})
    CHECK(!distinct(box.list(query, {{"user", "ann"}, {"n", 400}})).contains("5-4"));
  box.act("ann", "5-4", {{"action", "like"}});
  CHECK(distinct(box.list("next", {{"user", "ann"}, {"n", 400}})).contains("5-4"));
}

TEST_CASE("a like of the song that is playing is no second play of it") {
  Jukebox box;
  for (int user = 0; user < 300; ++user) {
    for (const char* song : {"first", "second", "third"}) {
      box.play(std::to_string(user), {song});
      if (user % 4 > 0) box.act(std::to_string(user), song, {{"action", "like"}});
    }
  }
  CHECK(box.play("ann", {"first"}).at("next")[0].at("item") == "second");
}

TEST_CASE("a refund, or an unlike of a while ago, is no reason for a list") {
  Jukebox box = with_genres();
  for (const auto& [given, taken] :
       {std::pair("Order Completed", "Order Refunded"), std::pair("like", "unlike")}) {
    box.act(given, "1-1", {{"action", given}});
    box.play(given, {"3-3"});
    box.act(given, "1-1", {{"action", taken}});
    CHECK(count_of(3, box.list("recommend", {{"user", given}})) == 10);
  }
}

TEST_CASE("an item that was evicted is not offered as new") {
  Jukebox box;
  box.model->limit_memory(1'000'000);
  box.put("items", "tent", {{"tags", {"camping"}}});
  box.put("items", "mat", {{"tags", {"camping"}}});
  box.act("ann", "tent", {{"action", "buy"}});
  for (int number = 0; number < 3000; ++number) box.play("ann", {std::to_string(number)});
  CHECK(box.list("recommend", {{"user", "ann"}, {"tag", "camping"}, {"exclude_bought", true}}) ==
        Songs{"mat"});
}

TEST_CASE("an impression teaches nothing, and an unknown action is counted") {
  Jukebox box = with_genres();
  const Json before = box.ask("next", {{"user", "u1"}});
  CHECK(box.act("u1", "banner", {{"action", "impression"}}) == songs_in(before.at("items")));
  CHECK(box.act("passer-by", "banner", {{"action", "impression"}}).size() == 10);
  CHECK(box.model->report().sizes.at("items") == kGenres * kSongsOfGenre);
  box.act("u1", "1-1", {{"action", "pondered"}});
  CHECK(box.model->report().counters.at("unknown_actions") == 1);
}

TEST_CASE("a song that everyone skips sinks, and does not steer what follows") {
  std::vector<Json> skips;
  SUBCASE("by the time played") { skips = {{{"ms_played", 2000}, {"skipped", false}}}; }
  SUBCASE("by a flag") { skips = {{{"skipped", true}}}; }
  SUBCASE("by an action") { skips = {{{"action", "skip"}}}; }
  SUBCASE("by an action after the play") { skips = {{{"action", "play"}}, {{"action", "Track Skipped"}}}; }
  Jukebox box = with_genres();
  const auto skip_jingle = [&](const std::string& user) {
    Songs published;
    for (const Json& extras : skips) published = box.act(user, "jingle", extras);
    return published;
  };
  for (Index user = 0; user < 400; ++user) {
    const std::string name = std::to_string(user);
    box.act(name, song_of(user % 2, 0), {{"ms_played", 200'000}});
    skip_jingle(name);
    box.act(name, song_of(user % 2, 1), {{"ms_played", 200'000}});
  }
  for (const Index genre : {0, 1}) {
    const Songs next = box.list("next", {{"after", song_of(genre, 0)}});
    CHECK(next.at(0) == song_of(genre, 1));
    CHECK(std::exp(box.score({song_of(genre, 0), "jingle"}).at("steps")[1].get<double>()) < 0.01);
    box.play("ann", {song_of(genre, 0)});
    CHECK(skip_jingle("ann").at(0) == song_of(genre, 1));
  }
  CHECK(place_of("jingle", box.list("similar", {{"item", "0-0"}})) >= 3);
  CHECK(place_of("jingle", box.list("recommend")) >= 3);
  CHECK(place_of("jingle", box.list("recommend", {{"after", "0-0"}})) >= 3);
}

TEST_CASE("of two songs that are played as often, the one that is also skipped comes later") {
  Jukebox box;
  Random random(2);
  for (int user = 0; user < 1500; ++user) {
    const Index choice = random.below(5);
    box.play(std::to_string(user), {"opener"});
    box.act(std::to_string(user), choice == 0 ? "steady" : "divisive", {{"skipped", choice > 1}});
  }
  const Json next = box.ask("next", {{"after", "opener"}}).at("items");
  CHECK(next[0].at("item") == "steady");
  CHECK(next[0].at("probability") > 2 * next[1].at("probability").get<double>());
}

TEST_CASE("clips that are watched to their end are no skips, however short") {
  Jukebox box;
  for (int play = 0; play < 4000; ++play) {
    if (play == 3000) box.model->reset_report();
    box.act("ann", std::to_string(play % 50),
            {{"ms_played", play % 10 == 0 ? 700 : 8000 + 100 * (play % 50)}});
  }
  CHECK(box.model->report().counters.at("skips_and_dislikes") == 100);
}

}  // namespace freshet::plays
