#include <doctest/doctest.h>

#include "online_models/ratings/gradient/sgd.hpp"
#include "online_models/ratings/gradient/temporal.hpp"

namespace freshet::ratings {
namespace {

constexpr std::int64_t kHourMs = 3'600'000;
constexpr std::size_t kFactors = 10;
constexpr std::size_t kPaddedFactors = 16;
constexpr Index kCount = 3;

/// Whose errors set the pace of a parameter.
enum Owner { kUser, kItem, kUserToday };

/// A method that has learned some ratings, and the step that it takes for one more by user 0 of item 0.
template <class Learner>
class Trial {
 public:
  explicit Trial(Learner fresh) : method(std::move(fresh)) {
    for (Index index = 0; index < kCount; ++index) {
      method.reset_user(index);
      method.reset_item(index);
    }
    Random random(1);
    for (int update = 0; update < 100; ++update) {
      teach({random.below(kCount), random.below(kCount), update * kHourMs}, random.normal());
    }
    teach(encounter_, 0.5F);  // So that the day and the bin have begun.
  }

  /// The parameter must move down the loss e²/2 + penalty·θ²/2, differentiated numerically, by `rate` over
  /// the root of 2 plus all its owner's squared errors.
  template <class Locate>
  void check(Owner owner, double rate, double penalty, Locate locate) const {
    constexpr float kScore = 2.5F;
    const auto loss = [&](float nudge) {
      Learner nudged = method;
      const double parameter = locate(nudged) += nudge;
      const double error = kScore - nudged.predict(encounter_).score;
      return (error * error + penalty * parameter * parameter) / 2;
    };
    constexpr float kNudge = 0.05F;
    const double slope = (loss(kNudge) - loss(-kNudge)) / (2 * kNudge);
    REQUIRE(std::abs(slope) > 1e-4);
    Learner taught = method;
    const double before = locate(taught);
    const double error = kScore - taught.learn(encounter_, kScore).predicted;
    const double pace = 1 / std::sqrt(squared_errors_[owner] + error * error);
    CHECK((before - locate(taught)) / (rate * pace) == doctest::Approx(slope).epsilon(0.01).scale(0.002));
  }

  Learner method;

 private:
  void teach(const Interaction& interaction, float score) {
    const double error = score - method.learn(interaction, score).predicted;
    if (interaction.user == 0) squared_errors_[kUser] += error * error;
    if (interaction.user == 0 && interaction.ts_ms >= 4 * 24 * kHourMs)
      squared_errors_[kUserToday] += error * error;
    if (interaction.item == 0) squared_errors_[kItem] += error * error;
  }

  Interaction encounter_{0, 0, 101 * kHourMs};  // Day 4.
  std::array<double, 3> squared_errors_{2, 2, 2};
};

template <class Learner>
void check_biases_and_factors(const Trial<Learner>& trial, const Rates& rates, float user_day_rate = 0) {
  trial.check(kUser, rates.bias_rate / (1 + user_day_rate), rates.bias_penalty,
              [](Learner& m) -> float& { return m.users.write(0).bias; });
  trial.check(kItem, rates.bias_rate, rates.bias_penalty,
              [](Learner& m) -> float& { return m.items.write(0).bias; });
  for (std::size_t k = 0; k < kFactors; ++k) {
    trial.check(kUser, rates.factor_rate, rates.factor_penalty,
                [&](Learner& m) -> float& { return tail_of(m.users.write(0))[k]; });
    trial.check(kItem, rates.factor_rate, rates.factor_penalty,
                [&](Learner& m) -> float& { return tail_of(m.items.write(0))[k]; });
  }
}

}  // namespace

TEST_CASE("sgd steps down the numerical gradient of the penalised error") {
  static constexpr Rates kRates{
      .bias_rate = 0.3F, .factor_rate = 0.7F, .bias_penalty = 0.2F, .factor_penalty = 0.1F};
  check_biases_and_factors(Trial(Sgd(kFactors, kRates)), kRates);
}

TEST_CASE("each temporal term steps down the numerical gradient") {
  using enum Term;
  static constexpr Rates kRates{
      .bias_rate = 0.3F, .factor_rate = 0.4F, .bias_penalty = 0, .factor_penalty = 0};
  static constexpr TermRates kTermRates{0.1F, 0.2F, 0.3F, 0.4F, 0.5F, 0.6F, 0.15F, 0.25F, 0.35F};
  const Trial trial(Temporal(kFactors, kRates, kTermRates));
  check_biases_and_factors(trial, kRates, kTermRates[static_cast<std::size_t>(user_day)]);

  const auto of_user = [&](Term term, float rate, auto locate, Owner owner = kUser) {
    INFO(kTerms[static_cast<std::size_t>(term)].name);
    trial.check(owner, rate * kTermRates[static_cast<std::size_t>(term)], 0,
                [&](Temporal& m) -> float& { return *locate(m.users.write(0)); });
  };
  const auto of_item = [&](Term term, auto locate) {
    INFO(kTerms[static_cast<std::size_t>(term)].name);
    trial.check(kItem, kRates.bias_rate * kTermRates[static_cast<std::size_t>(term)], 0,
                [&](Temporal& m) -> float& { return *locate(m.items.write(0)); });
  };
  const TemporalUser& learned = trial.method.users.read(0);
  of_item(item_bins, [](TemporalItem& item) { return &item.bin_bias; });
  of_item(item_weekdays, [](TemporalItem& item) { return &item.weekday_biases[4]; });
  of_item(experience, [&](TemporalItem& item) { return &item.stage_biases[learned.stage]; });
  of_user(user_drift, kRates.bias_rate, [](TemporalUser& user) { return &user.drift; });
  of_user(user_day, kRates.bias_rate, [](TemporalUser& user) { return &user.day_bias; }, kUserToday);
  of_user(user_scale, kRates.bias_rate, [](TemporalUser& user) { return &user.scale; });
  of_user(user_scale, kRates.bias_rate, [](TemporalUser& user) { return &user.day_scale; }, kUserToday);
  REQUIRE(learned.knots == 3);
  for (std::size_t knot = 0; knot < learned.knots; ++knot) {
    of_user(user_spline, kRates.bias_rate, [&](TemporalUser& user) { return &user.knot_biases[knot]; });
  }
  for (std::size_t k = 0; k < kFactors; ++k) {
    of_user(factor_drift, kRates.factor_rate,
            [&](TemporalUser& user) { return tail_of(user) + kPaddedFactors + k; });
    of_user(
        factor_day, kRates.factor_rate,
        [&](TemporalUser& user) { return tail_of(user) + 2 * kPaddedFactors + k; }, kUserToday);
  }
}

}  // namespace freshet::ratings
