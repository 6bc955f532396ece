#include "tests/online_models/plays/planted.hpp"

namespace freshet::plays {

constexpr std::int64_t kHourMs = 3'600'000;

TEST_CASE("a pause or a new session starts from the start symbol and the listener's taste") {
  bool by_id = false;
  SUBCASE("by the clock") {}
  SUBCASE("by the session's id") { by_id = true; }
  Jukebox box;
  Random random(5);
  constexpr Index kDays = 12;
  for (Index day = 0; day < kDays; ++day) {
    if (!by_id) box.now_ms += 10 * kHourMs;
    const Json session = by_id ? Json{{"session", std::to_string(day)}} : Json::object();
    for (Index user = 0; user < 120; ++user) {
      const std::string name = std::to_string(user);
      box.act(name, song_of(user % kGenres, 99), session);
      for (int play = 0; play < 4; ++play)
        box.act(name, song_of(user % kGenres, random.below(kSongsOfGenre)), session);
      box.act(name, "9-lullaby", session);
      if ((day + 1 < kDays || user > 3) && random.below(4) > 0) box.act(name, "9-rain", session);
    }
  }
  const Json after_lullaby = box.ask("next", {{"after", "9-lullaby"}}).at("items");
  CHECK(after_lullaby[0].at("item") == "9-rain");
  CHECK(after_lullaby[1].at("probability") < 0.1);

  const Json morning = by_id ? Json{{"session", "new"}} : Json{{"ts", box.now_ms + 10 * kHourMs}};
  for (const Index user : {1, 3}) {
    Json arguments{{"user", std::to_string(user)}};
    CHECK(box.list("next", arguments).at(0) == "9-rain");
    arguments.update(morning);
    CHECK(box.list("next", arguments).at(0) == song_of(user, 99));
  }
  box.now_ms += 10 * kHourMs;
  box.play("early bird", {"0-99"});
  if (!by_id) CHECK(box.list("next", {{"user", "1"}}).at(0) == "1-99");
}

TEST_CASE("listeners who move in step teach what follows what, and not what was played last") {
  Jukebox box;
  for (int day = 0; day < 5; ++day) {
    box.now_ms += 20 * kHourMs;
    for (const char* song : {"wake", "walk", "work", "sleep"}) {
      for (int user = 0; user < 200; ++user) box.play(std::to_string(user), {song});
    }
  }
  CHECK(box.list("next", {{"after", {"wake", "walk"}}}).at(0) == "work");
}

TEST_CASE("where events are days apart, days are no pause") {
  Jukebox box;
  for (Index day = 0; day < 30; ++day) {
    box.now_ms += 48 * kHourMs;
    for (Index user = 0; user < 40; ++user)
      box.play(std::to_string(user), {song_of(0, (7 * user + day) % kSongsOfGenre)});
  }
  CHECK(box.list("next", {{"after", "0-17"}}).at(0) == "0-18");
  CHECK(box.list("next", {{"user", "0"}, {"ts", box.now_ms + 72 * kHourMs}}).at(0) == "0-30");
}

TEST_CASE("radio stays near its seed, and does not play one artist twice running") {
  Jukebox box = with_genres(0.15);
  for (Index number = 0; number < kSongsOfGenre; ++number)
    box.put("items", song_of(2, number), {{"tags", {"reggae"}}});
  std::size_t near = 0;
  for (int seed = 0; seed < 10; ++seed) {
    for (Json arguments : {Json{{"start", "2-5"}}, Json{{"artist", "band 2.1"}}, Json{{"tag", "reggae"}},
                           Json{{"after", "2-7"}}}) {
      arguments["seed"] = seed;
      const Json playlist = box.ask("playlist", arguments).at("items");
      REQUIRE(playlist.size() == 20);
      near += count_of(2, songs_in(playlist));
      CHECK(std::adjacent_find(playlist.begin(), playlist.end(), [](const Json& one, const Json& next) {
              return one.at("artist") == next.at("artist");
            }) == playlist.end());
    }
  }
  CHECK(near >= 0.95 * 10 * 4 * 20);
  CHECK(box.ask("playlist", {{"artist", "band 2.1"}}).at("items")[0].at("artist") == "band 2.1");
  CHECK(box.refusal("playlist", {{"artist", "nobody"}}) == "artist 'nobody' is not known");

  box.put("items", "2-new", {{"tags", {"reggae"}}, {"artist", "newcomers"}});
  for (const Json& arguments : {Json{{"start", "2-new"}}, Json{{"artist", "newcomers"}}}) {
    CHECK(box.list("playlist", arguments).at(0) == "2-new");
    CHECK(count_of(2, box.list("playlist", arguments)) >= 19);
  }
  const Songs mixed = box.list("playlist", {{"start", {"0-1", "3-1"}}});
  CHECK(mixed.at(0) == "0-1");
  CHECK(count_of(0, mixed) >= 5);
  CHECK(count_of(3, mixed) >= 5);
  CHECK(count_of(0, mixed) + count_of(3, mixed) >= 19);
}

}  // namespace freshet::plays
