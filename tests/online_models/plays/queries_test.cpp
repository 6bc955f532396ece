#include <map>

#include "online_models/plays/song_lists.hpp"
#include "tests/online_models/plays/jukebox.hpp"

namespace freshet::plays {

TEST_CASE("strangers get the songs that people start with") {
  for (const std::string& method : kind().methods) {
    Jukebox box(Json{{"method", method}});
    for (int user = 0; user < 300; ++user)
      box.play(std::to_string(user), {"intro", "hit", "filler-" + std::to_string(user % 90), "hit"});
    for (const Json& arguments : {Json::object(), Json{{"user", "stranger"}}, Json{{"after", "novelty"}}}) {
      const Json answer = box.ask("next", arguments);
      CHECK(answer.at("source") == "popular");
      CHECK(answer.at("items")[0].at("item") == "intro");
    }
    CHECK(box.list("playlist", {{"temperature", 0}, {"length", 2}}) == Songs{"intro", "hit"});
    CHECK(box.ask("next", {{"after", "intro"}}).at("source") == "personal");
  }
}

TEST_CASE("the next song depends on more than the last one") {
  Jukebox box;
  for (int user = 0; user < 200; ++user) {
    box.play("rock" + std::to_string(user), {"r1", "crossover", "r2"});
    box.play("jazz" + std::to_string(user), {"j1", "crossover", "j2"});
  }
  CHECK(box.list("next", {{"after", {"r1", "crossover"}}})[0] == "r2");
  CHECK(box.list("next", {{"after", {"j1", "novelty", "crossover"}}})[0] == "j2");
}

TEST_CASE("`score` sums to one, and agrees with the probabilities in lists") {
  Jukebox box;
  box.warm_up();
  const Json everything = box.ask("next", {{"after", "song-1"}, {"n", 1000}}).at("items");
  REQUIRE(everything.size() == box.model->report().sizes.at("items"));
  double total = 0;
  for (const Json& entry : everything)
    total += std::exp(box.score({"song-1", entry.at("item")}).at("steps")[1].get<double>());
  CHECK(total == doctest::Approx(1).epsilon(1e-4));

  const Json first = box.ask("next", {{"after", "song-1"}}).at("items")[0];
  const Json scored = box.score({"song-1", first.at("item")});
  const std::vector<double> steps = scored.at("steps");
  CHECK(std::exp(steps[1]) == doctest::Approx(first.at("probability").get<double>()));
  CHECK(scored.at("log_probability") == steps[0] + steps[1]);

  const Json gapped = box.score({"song-1", "novelty", first.at("item")});
  CHECK(gapped.at("steps") == Json{steps[0], nullptr, steps[1]});
  CHECK(gapped.at("log_probability").is_null());
  CHECK(gapped.at("unknown") == Json{"novelty"});
}

TEST_CASE("requests that are malformed or too large are refused by name") {
  Jukebox box;
  box.warm_up(100);
  const auto refused = [&](std::string_view query, const Json& arguments, std::string_view words) {
    return box.refusal(query, arguments).find(words) != std::string::npos;
  };
  CHECK(refused("score", Json::object(), "playlists"));
  CHECK(refused("score", Json::parse(R"({"playlists":["a"]})"), "array of songs"));
  CHECK(refused("score", Json::parse(R"({"playlists":[[true]]})"), "each song"));
  CHECK(refused("score", {{"playlists", std::vector<Songs>(3, Songs(70'000, "a"))}}, "at most 200000"));
  CHECK(refused("next", {{"after", Songs(1001, "a")}}, "after"));
  CHECK(refused("playlist", {{"length", 1001}}, "length"));
  CHECK(refused("playlist", {{"temperature", -1}}, "temperature"));
}

TEST_CASE("a playlist opens with its start, follows its seed, and repeats only if asked") {
  Jukebox box;
  box.warm_up();
  Json arguments{{"start", "song-1"}, {"length", 200}, {"seed", 1}};
  const Songs playlist = box.list("playlist", arguments);
  CHECK(playlist[0] == "song-1");
  CHECK(distinct(playlist).size() == 200);
  CHECK(box.list("playlist", arguments) == playlist);
  arguments["seed"] = 2;
  CHECK(box.list("playlist", arguments) != playlist);
  arguments["repeats"] = true;
  CHECK(box.list("playlist", arguments).size() == 200);
  CHECK(distinct(box.list("playlist", arguments)).size() < 200);
  CHECK(box.list("playlist", {{"length", 1000}}).size() == box.model->report().sizes.at("items"));
}

TEST_CASE("a playlist draws each song near its start as often as its probability and the temperature say") {
  Jukebox box;
  box.warm_up(1000);
  std::set<std::string> near = distinct(box.list("similar", {{"item", "song-1"}, {"n", 39}}));
  near.insert("song-1");
  Json::array_t options = box.ask("next", {{"after", "song-1"}, {"n", 1000}}).at("items");
  std::erase_if(options, [&](const Json& option) { return !near.contains(option.at("item")); });
  for (const double temperature : {0.5, 1.0, 2.0}) {
    constexpr int kDraws = 3000;
    std::map<std::string, double> shares;
    for (int seed = 0; seed < kDraws; ++seed) {
      const Json arguments{{"start", "song-1"},
                           {"length", 2},
                           {"seed", seed},
                           {"temperature", temperature},
                           {"repeats", true}};
      shares[box.list("playlist", arguments)[1]] += 1.0 / kDraws;
    }
    const auto weight = [&](const Json& option) {
      return std::pow(option.at("probability").get<double>(), 1 / temperature);
    };
    double total = 0;
    for (const Json& option : options) total += weight(option);
    for (const Json& option : options)
      CHECK(std::abs(shares[option.at("item")] - weight(option) / total) < 0.03);
  }
}

TEST_CASE("lists honour filters and still fill, in a small catalogue and a large one") {
  for (const Index catalogue : {Index{500}, kSmallCatalogue + 500}) {
    Jukebox box;
    Songs all;
    for (Index song = 0; song < catalogue; ++song) all.push_back("s" + std::to_string(song));
    box.play("ann", all);
    std::set<std::string> wanted;
    for (Index song = 100; song < 400; song += 10) {
      box.put("items", all[song], {{"tags", Songs{"rare"}}, {"title", "A title"}, {"hidden", song == 100}});
      if (song > 110) wanted.insert(all[song]);
    }
    const Json next{{"user", "ann"}, {"tag", "rare"}, {"exclude", "s110"}, {"n", 40}};
    CHECK(distinct(box.list("next", next)) == wanted);
    CHECK(box.ask("next", next).at("items")[0].at("title") == "A title");
    const Songs playlist =
        box.list("playlist", {{"start", "s100"}, {"tag", "rare"}, {"exclude", "s110"}, {"length", 40}});
    CHECK(playlist.size() == wanted.size());
    CHECK(distinct(playlist) == wanted);
    CHECK(distinct(box.list("playlist", {{"length", 450}})).size() == 450);

    const auto slow = [&](const Json& arguments) {
      return kind().query("next")->slow(*box.model, Request({}, arguments));
    };
    CHECK(!slow({{"user", "ann"}}));
    CHECK(!slow(next));
    CHECK(slow({{"user", "ann"}, {"n", 200}}) == (catalogue > kSmallCatalogue));
    CHECK(distinct(box.list("next", {{"user", "ann"}, {"n", 200}})).size() == 200);

    double total = 0;
    const Json tagged = box.ask("next", next).at("items");
    for (const Json& entry : tagged) total += entry.at("probability").get<double>();
    CHECK(total > 0);
    CHECK(total < 1);
  }
}

TEST_CASE("a hidden song leaves every list at once, and comes back when shown") {
  Jukebox box;
  box.warm_up();
  const Json after{{"after", "song-1"}};
  const Songs before = box.list("next", after);
  const Songs hidden = box.list("next", {{"after", "song-1"}, {"n", 300}});
  for (const std::string& song : hidden) box.put("items", song, {{"hidden", true}});
  const Songs published = songs_in(box.play("bob", {"song-1"}).at("next"));
  for (const Songs& list : {published, box.list("next", after), box.list("playlist", {{"length", 10}}),
                            box.list("similar", {{"item", "song-1"}}), box.list("map", {{"n", 10}})}) {
    CHECK(list.size() == 10);
    CHECK(std::ranges::find_first_of(list, hidden) == list.end());
  }
  for (const std::string& song : hidden) box.put("items", song, {{"hidden", false}});
  CHECK(box.list("next", after)[0] == before[0]);
}

TEST_CASE("similar songs are of one genre") {
  constexpr int kSongsPerGenre = 40;
  Jukebox box;
  for (const std::string& song : box.warm_up(30'000).list("similar", {{"item", "song-420"}, {"n", 5}}))
    CHECK((std::stoi(song.substr(song.find('-') + 1)) - 1) / kSongsPerGenre == 419 / kSongsPerGenre);
}

TEST_CASE("a listener takes the label of the example playlist with most in common, in order") {
  Jukebox box;
  box.put("patterns", "up", {{"label", "warming up"}, {"items", {"G", "A", "C"}}});
  box.put("patterns", "down", {{"label", "winding down"}, {"items", {"T", "C", "G"}}});
  box.play("ann", {"A", "G", "C", "A", "T"});
  const Json match = box.ask("classify", {{"user", "ann"}, {"length", 5}}).at("matches")[0];
  CHECK(match.at("label") == "warming up");
  CHECK(match.at("distance").get<double>() == doctest::Approx(1 - 2.0 / 5));
}

}  // namespace freshet::plays
