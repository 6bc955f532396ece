#pragma once

#include <set>

#include "online_models/ratings/kind.hpp"
#include "tests/support/models.hpp"

namespace freshet::ratings {

using Films = std::vector<std::string>;

inline Films films_in(const Json& entries) {
  Films films;
  for (const Json& entry : entries) films.push_back(entry.at("item"));
  return films;
}

inline std::set<std::string> distinct(const Films& films) { return {films.begin(), films.end()}; }

/// A ratings model, driven as the engine would.
class Cinema {
 public:
  explicit Cinema(const Json& settings = Json::object()) : model(kind().make(settings)) {}

  /// Returns the published record.
  Json rate(const std::string& user, const std::string& film, double rating) {
    const testing::OwnedEvent event{user, film, rating, now_ms};
    return Json::parse(testing::learn_all(*model, {&event, 1}).at(0));
  }

  Json withdraw(const std::string& user, const std::string& film) {
    const testing::OwnedEvent event{user, film, NAN, now_ms,
                                    testing::extras_of(kind(), {{"withdrawn", true}})};
    return Json::parse(testing::learn_all(*model, {&event, 1}).at(0));
  }

  /// Learns made-up ratings. A film's genre is its number modulo 8, and genres 4 apart are opposites.
  Cinema& warm_up(Population population = {.keys = 200, .items = 200, .events = 10'000}) {
    population.end_ms = now_ms;
    testing::learn_all(*model, testing::made_up(kind(), population), false);
    return *this;
  }

  void describe(const std::string& film, const Json& body) const {
    REQUIRE(!model->apply({"items", film, false, Request({}, body)}));
  }

  [[nodiscard]] Json ask(std::string_view query, const Json& arguments = Json::object()) const {
    return testing::ask(kind(), *model, query, arguments);
  }
  [[nodiscard]] Films list(std::string_view query, const Json& arguments = Json::object()) const {
    return films_in(ask(query, arguments).at("items"));
  }
  [[nodiscard]] double predict(const std::string& user, const std::string& film) const {
    return ask("predict", {{"user", user}, {"item", film}}).at("predicted");
  }

  [[nodiscard]] double mean(std::string_view predictor, Measure measure = Measure::squared_error) const {
    for (const Score& score : model->report().scores) {
      if (score.predictor == predictor && score.measure == measure)
        return score.lifetime.sum / score.lifetime.count;
    }
    return NAN;
  }

  std::unique_ptr<Model> model;
  std::int64_t now_ms = 1'700'000'000'000;
};

}  // namespace freshet::ratings
