#pragma once

#include <set>

#include "online_models/plays/kind.hpp"
#include "tests/support/models.hpp"

namespace freshet::plays {

using Songs = std::vector<std::string>;

inline Songs songs_in(const Json& entries) {
  Songs songs;
  for (const Json& entry : entries) songs.push_back(entry.at("item"));
  return songs;
}

inline std::set<std::string> distinct(const Songs& songs) { return {songs.begin(), songs.end()}; }

/// A plays model, driven as the engine would.
class Jukebox {
 public:
  explicit Jukebox(const Json& settings = Json::object()) : model(kind().make(settings)) {}

  /// Returns the record published for the last of them.
  Json play(const std::string& user, const Songs& songs) {
    std::vector<testing::OwnedEvent> events;
    for (const std::string& song : songs) events.push_back({user, song, 0, ++now_ms});
    return Json::parse(testing::learn_all(*model, events).back());
  }

  /// One event with extra fields. Returns the songs published for it.
  Songs act(const std::string& user, const std::string& song, const Json& extras) {
    const testing::OwnedEvent event{user, song, 0, ++now_ms, testing::extras_of(kind(), extras)};
    return songs_in(Json::parse(testing::learn_all(*model, {&event, 1}).at(0)).at("next"));
  }

  Jukebox& warm_up(std::uint64_t events = 4000) {
    testing::learn_all(*model, testing::made_up(kind(), {.events = events, .end_ms = now_ms}), false);
    return *this;
  }

  void put(const std::string& collection, const std::string& id, const Json& body) const {
    REQUIRE(!model->apply({collection, id, false, Request({}, body)}));
  }

  [[nodiscard]] Json ask(std::string_view query, const Json& arguments = Json::object()) const {
    return testing::ask(kind(), *model, query, arguments);
  }
  [[nodiscard]] Songs list(std::string_view query, const Json& arguments = Json::object()) const {
    return songs_in(ask(query, arguments).at("items"));
  }
  [[nodiscard]] std::string refusal(std::string_view query, const Json& arguments) const {
    const auto result = answer(*kind().query(query), *model, Request({}, arguments));
    return result ? "" : result.error().reason;
  }
  /// The `score` answer for one playlist.
  [[nodiscard]] Json score(const Songs& songs) const {
    return ask("score", {{"playlists", std::vector{songs, Songs{}}}}).at("playlists").at(0);
  }

  [[nodiscard]] double accuracy(std::string_view predictor, Measure measure = Measure::hit_at_10) const {
    for (const Score& found : model->report().scores) {
      if (found.predictor == predictor && found.measure == measure)
        return found.lifetime.sum / found.lifetime.count;
    }
    return NAN;
  }

  std::unique_ptr<Model> model;
  std::int64_t now_ms = 1'700'000'000'000;
};

}  // namespace freshet::plays
