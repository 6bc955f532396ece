#include "online_models/ratings/gradient/temporal.hpp"

#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {
namespace {

constexpr double kDayLengthMs = 86'400'000;
constexpr Index kSide = 20;

/// A fixed standard normal number for each pair.
double trait(std::uint64_t first, double second = -1) {
  return Random(Random(first).next() + static_cast<std::int64_t>(second)).normal();
}
double taste(Index user, double day = -1) { return trait(1000 + user, day); }

Temporal with_only(Term term, float rate) {
  TermRates term_rates{};
  term_rates[static_cast<std::size_t>(term)] = rate;
  Temporal method(4,
                  {.bias_rate = 0.2F, .factor_rate = 0.2F, .bias_penalty = 0.01F, .factor_penalty = 0.001F},
                  term_rates);
  for (Index index = 0; index < kSide; ++index) {
    method.reset_user(index);
    method.reset_item(index);
  }
  return method;
}

struct Plant {
  Term term;
  float rate;
  double days;
  /// A plain bias follows a slow change by itself, unless the ratings come out of order.
  bool shuffled;
  double (*score)(Index user, Index item, double day);
};

/// The mean squared distance from the planted scores over the last quarter of noisy ratings.
double distance_left(const Plant& plant, float rate) {
  constexpr int kRatings = 60'000;
  Temporal method = with_only(plant.term, rate);
  Random random(7);
  double sum = 0;
  for (int count = 0; count < kRatings; ++count) {
    const double day =
        plant.days * (plant.shuffled ? random.uniform() : static_cast<double>(count) / kRatings);
    const Interaction interaction{random.below(kSide), random.below(kSide), std::llround(day * kDayLengthMs)};
    const double truth = plant.score(interaction.user, interaction.item, day);
    const double error = truth - method.learn(interaction, truth + 0.1 * random.normal()).predicted;
    if (count >= kRatings / 4 * 3) sum += error * error;
  }
  return 4 * sum / kRatings;
}

double drift_by(double day) { return std::copysign(std::pow(std::abs(day - 100), 0.4), day - 100) / 10; }

}  // namespace

TEST_CASE("each temporal term recovers its own planted effect") {
  using enum Term;
  const std::array<Plant, kTerms.size()> plants{{
      {item_bins, 30, 7000, false, [](Index, Index item, double day) { return 0.5 * trait(item, day / 70); }},
      {item_weekdays, 3, 700, false,
       [](Index, Index item, double day) { return 0.5 * trait(item, std::fmod(day, 7)); }},
      {user_drift, 0.1F, 200, true,
       [](Index user, Index, double day) { return taste(user) * drift_by(day); }},
      {user_spline, 5, 200, true,
       [](Index user, Index, double day) { return taste(user) * (day - 100) / 100; }},
      {user_day, 4, 100, false, [](Index user, Index, double day) { return 0.5 * taste(user, day); }},
      {user_scale, 3, 40, false,
       [](Index user, Index item, double day) { return 0.7 * trait(item) * (1 + 0.5 * taste(user, day)); }},
      {factor_drift, 0.1F, 200, true,
       [](Index user, Index item, double day) {
         return 0.5 * trait(item) * taste(user) * (1 + drift_by(day));
       }},
      {factor_day, 2, 40, false,
       [](Index user, Index item, double day) {
         return 0.4 * trait(item) * (taste(user) + taste(user, day));
       }},
      {experience, 10, 200, false,
       [](Index user, Index item, double day) { return 0.5 * trait(item, day > 20 + 9 * user ? 1 : 0); }},
  }};
  for (const Plant& plant : plants) {
    INFO(kTerms[static_cast<std::size_t>(plant.term)].name);
    CHECK(distance_left(plant, plant.rate) < 0.4 * distance_left(plant, 0));
  }
}

TEST_CASE("what is learned for a day or a bin ends with it") {
  for (const auto& [term, days] : {std::pair(Term::user_day, 1), std::pair(Term::item_bins, 70)}) {
    Temporal method = with_only(term, 30);
    for (int count = 0; count < 50; ++count) method.learn({0, 0, count}, 0.1F);
    const auto end_ms = static_cast<std::int64_t>(days * kDayLengthMs);
    CHECK(method.predict({0, 0, end_ms - 1}).score == doctest::Approx(0.1).epsilon(0.01));
    CHECK(std::abs(method.predict({0, 0, end_ms}).score) < 0.02);
  }
}

TEST_CASE("temporal with every term switched off is sgd, and each switch matters") {
  const auto error_with = [](const Json& settings) {
    Cinema cinema(settings);
    auto events = testing::made_up(kind(), {.keys = 50, .events = 3000});
    for (testing::OwnedEvent& event : events) event.ts_ms = (event.ts_ms - events.back().ts_ms) * 2000;
    testing::learn_all(*cinema.model, events, false);
    return cinema.mean("model");
  };
  Json none = {{"method", "temporal"}};
  for (const TermSpec& term : kTerms) none[std::string(term.name)] = false;
  const double plain = error_with(none);
  CHECK(plain == doctest::Approx(error_with({{"method", "sgd"}})).epsilon(1e-5));
  for (const TermSpec& term : kTerms) {
    Json one = none;
    one[std::string(term.name)] = true;
    CHECK_MESSAGE(error_with(one) != plain, term.name);
  }
}

}  // namespace freshet::ratings
