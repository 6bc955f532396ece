#include <map>

#include "online_models/core/settings_reader.hpp"
#include "tests/online_models/plays/jukebox.hpp"
#include "tests/support/common_checks.hpp"

namespace freshet::plays {

TEST_CASE("plays pass the common checks at the edges of their settings") {
  testing::CommonChecks(kind(), Json::parse(R"({"method":"embedding","dimensions":1,"context":1,"coupling":0,
      "popularity":false,"negatives":1,"publish_top":0})"))
      .run();
  testing::CommonChecks(kind(), Json::parse(R"({"context":16,"context_decay":1,"coupling":1,"negatives":256,
      "learning_rate":2,"publish_top":50})"))
      .run();
  CHECK_THROWS_WITH_AS(Jukebox({{"dimensions", 33}, {"context", 1}}), doctest::Contains("dimensions"),
                       SettingsError);
}

TEST_CASE("a record names the play and the likeliest next songs, as `next` does") {
  Jukebox box;
  const std::string odd = "Björk \"live\"\n";
  for (int lap = 0; lap < 20; ++lap) box.play("ann", {"a", odd, "c"});
  const Json record = box.warm_up().play("ann", {"a"});
  CHECK(record.at("user") == "ann");
  CHECK(record.at("item") == "a");
  CHECK(record.at("ts") == box.now_ms);
  CHECK(record.at("next").size() == 10);
  CHECK(record.at("next")[0].at("item") == odd);
  Json asked = box.ask("next", {{"user", "ann"}}).at("items");
  for (Json& entry : asked) entry.erase("because");
  CHECK(record.at("next") == asked);
}

TEST_CASE("the report scores what was published, and beats both baselines on made-up plays") {
  Jukebox box;
  const auto events = testing::made_up(kind(), {.events = 30'000});
  std::map<std::string, Songs> offered;
  Total hits;
  double reciprocal_ranks = 0;
  for (const std::string& line : testing::learn_all(*box.model, events)) {
    const Json record = Json::parse(line);
    Songs& list = offered[record.at("user")];
    hits.count += list.empty() ? 0 : 1;
    if (const auto found = std::ranges::find(list, record.at("item").get<std::string>());
        found != list.end()) {
      ++hits.sum;
      reciprocal_ranks += 1.0 / static_cast<double>(found - list.begin() + 1);
    }
    list = songs_in(record.at("next"));
  }
  CHECK(box.accuracy("model") == doctest::Approx(hits.sum / hits.count));
  CHECK(box.accuracy("model", Measure::reciprocal_rank_at_10) ==
        doctest::Approx(reciprocal_ranks / hits.count));
  CHECK(box.accuracy("model") > 1.15 * box.accuracy("markov"));
  CHECK(box.accuracy("markov") > 2 * box.accuracy("popularity"));
}

TEST_CASE("the baselines rank by popularity, and by successors and then popularity") {
  Jukebox box;
  box.play("ann", {"hit", "hit", "hit", "hit", "hit", "a", "b", "a", "b", "a", "c"});
  const auto ranks = [&](const std::string& user, const std::string& song) {
    Jukebox copy;
    copy.model = box.model->clone();
    copy.play(user, {"a"});
    copy.model->reset_report();
    copy.play(user, {song});
    return std::pair(1 / copy.accuracy("popularity", Measure::reciprocal_rank_at_10),
                     1 / copy.accuracy("markov", Measure::reciprocal_rank_at_10));
  };
  CHECK(ranks("bob", "b") == std::pair(3.0, 1.0));
  CHECK(ranks("bob", "c") == std::pair(4.0, 2.0));
  CHECK(ranks("bob", "hit") == std::pair(1.0, 3.0));
}

TEST_CASE("random plays score at chance") {
  constexpr std::uint32_t kCatalogue = 200;
  Random random(4);
  std::vector<testing::OwnedEvent> events(30'000);
  for (auto& event : events)
    event = {std::to_string(random.below(50)), std::to_string(random.below(kCatalogue)), 0, 0};
  for (const std::string& method : kind().methods) {
    Jukebox box(Json{{"method", method}});
    testing::learn_all(*box.model, events, false);
    for (const char* predictor : {"model", "popularity", "markov"})
      CHECK(std::abs(box.accuracy(predictor) - 10.0 / kCatalogue) < 0.005);
  }
}

TEST_CASE("a play out of order is published and counted, but leaves the history alone") {
  Jukebox box;
  box.play("ann", {"a", "c"});
  box.now_ms -= 1000;
  CHECK(box.play("ann", {"b"}).at("next").size() == 3);
  CHECK(box.model->report().counters.at("late_plays") == 1);
  box.put("patterns", "in order", {{"label", "in order"}, {"items", {"a", "c"}}});
  CHECK(box.ask("classify", {{"user", "ann"}}).at("matches")[0].at("distance") == 0);
}

TEST_CASE("one song played for ever leaves every figure finite") {
  Jukebox box({{"learning_rate", 2}, {"negatives", 1}});
  box.warm_up(500).play("ann", Songs(20'000, "loop"));
  const Json next = box.play("ann", {"loop"}).at("next");
  CHECK(next[0].at("item") == "loop");
  for (const Json& entry : next) CHECK(entry.at("probability").is_number());
  CHECK(std::isfinite(box.score({"song-1", "loop", "song-1"}).at("log_probability").get<double>()));
}

TEST_CASE("under eviction, lists stay full and hold only songs that are known") {
  Jukebox box;
  box.model->limit_memory(300'000);
  for (const auto& event : testing::made_up(kind(), {.events = 5000})) {
    const Songs published = songs_in(box.play(event.key, {event.item}).at("next"));
    REQUIRE(distinct(published).size() == published.size());
    if (box.model->report().counters.at("evictions") == 0 || box.now_ms % 50 != 0) continue;
    CHECK(published.size() == 10);
    const Songs everything = box.list("next", {{"user", event.key}, {"n", 1000}});
    CHECK(distinct(everything).size() == box.model->report().sizes.at("items"));
    CHECK(!box.score(everything).contains("unknown"));
  }
  CHECK(box.model->report().counters.at("evictions") > 1000);
}

TEST_CASE("a model with no room at all still answers") {
  Jukebox box;
  box.model->limit_memory(1);
  CHECK(songs_in(box.play("ann", {"a", "b"}).at("next")) == Songs{"b"});
  CHECK(box.list("next").empty());
  CHECK(box.list("playlist").empty());
}

TEST_CASE("a song takes at most 2 kB, and a listener with a UUID at most 1 kB") {
  Jukebox box;
  for (int play = 0; play < 5000; ++play) box.play("ann", {"song-" + std::to_string(play % 100)});
  const std::size_t before = box.model->memory_bytes();
  CHECK(before <= 100 * 2000);
  box.play("123e4567-e89b-12d3-a456-426614174000", {"song-1"});
  CHECK(box.model->memory_bytes() - before <= 1000);
}

TEST_CASE("settings that are not fixed may change between saving and loading") {
  Jukebox before;
  Jukebox after({{"context", 2}, {"negatives", 5}, {"popularity", false}, {"publish_top", 3}});
  load_from_string(*after.model, save_to_string(*before.warm_up().model));
  CHECK(after.play("listener-1", {"song-1"}).at("next").size() == 3);
}

}  // namespace freshet::plays
