#include "online_models/ratings/gradient/least_squares.hpp"

#include <numbers>
#include <numeric>

#include "online_models/core/random.hpp"
#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {
namespace {

/// Holds each rating for which `score` gives one.
template <class ScoreOf>
Factorisation factorise(Index users, Index items, std::size_t factors, ScoreOf score) {
  std::vector<Factorisation::Rating> ratings;
  std::vector<std::size_t> firsts{0};
  for (Index user = 0; user < users; ++user) {
    for (Index item = 0; item < items; ++item) {
      if (const std::optional<double> value = score(user, item))
        ratings.push_back({item, static_cast<float>(*value)});
    }
    firsts.push_back(ratings.size());
  }
  return {std::move(ratings), std::move(firsts), items, factors};
}

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double fitted(const Factorisation& fit, Index user, Index item) {
  return fit.users.bias(user) + fit.items.bias(item) + dot(fit.users.vector(user), fit.items.vector(item));
}

double objective(const Factorisation& fit, Penalties penalties) {
  double sum = 0;
  for (Index user = 0; user < fit.users.size(); ++user) {
    for (const auto [item, score] : fit.users.ratings_of(user))
      sum += std::pow(score - fitted(fit, user, item), 2);
  }
  for (const Factorisation::Side* side : {&fit.users, &fit.items}) {
    for (Index index = 0; index < side->size(); ++index) {
      sum += penalties.bias * std::pow(side->bias(index), 2) +
             penalties.vector * dot(side->vector(index), side->vector(index));
    }
  }
  return sum;
}

}  // namespace

TEST_CASE("no sweep of alternating least squares raises the objective") {
  constexpr Penalties kPenalties{.bias = 2, .vector = 0.5};
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Random random(seed);
    Factorisation fit = factorise(40, 30, 1 + seed, [&](Index user, Index) {
      return user > 0 && random.below(3) == 0 ? std::optional(random.normal()) : std::nullopt;
    });
    const double first = objective(fit, kPenalties);
    double last = first;
    for (int sweep = 0; sweep < 30; ++sweep) {
      fit.sweep(kPenalties);
      REQUIRE(objective(fit, kPenalties) <= last * (1 + 1e-9));
      last = objective(fit, kPenalties);
    }
    CHECK(last < 0.9 * first);
  }
}

TEST_CASE("on a full matrix without biases the fit is the SVD with its values lowered by the penalty") {
  constexpr Index kUsers = 12;
  constexpr Index kItems = 9;
  // Cosines are orthonormal, so they make a matrix whose SVD is known.
  const auto matrix = [](std::span<const double> singular_values, Index user, Index item) {
    const auto cosine = [](double wave, Index at, Index size) {
      return std::sqrt(2.0 / size) * std::cos(std::numbers::pi * wave * (at + 0.5) / size);
    };
    double sum = 0;
    for (std::size_t k = 0; k < singular_values.size(); ++k)
      sum += singular_values[k] * cosine(k + 1, user, kUsers) * cosine(k + 1, item, kItems);
    return sum;
  };
  Factorisation fit = factorise(kUsers, kItems, 5, [&](Index user, Index item) {
    return matrix(std::array{9.0, 5.0, 3.0, 1.0}, user, item);
  });
  for (int sweep = 0; sweep < 200; ++sweep) fit.sweep({.bias = 1e12, .vector = 2});
  for (Index cell = 0; cell < kUsers * kItems; ++cell) {
    const Index user = cell / kItems;
    const Index item = cell % kItems;
    REQUIRE(fitted(fit, user, item) ==
            doctest::Approx(matrix(std::array{7.0, 3.0, 1.0}, user, item)).epsilon(1e-4));
  }
}

TEST_CASE("a refit starts the gradient methods better than one pass does, and kalman declines it") {
  const auto events = testing::made_up(kind(), {.keys = 300, .items = 300, .events = 22'000});
  for (const char* method : {"sgd", "temporal"}) {
    const auto later_error = [&](int sweeps) {
      Cinema cinema(Json{{"method", method}});
      testing::learn_all(*cinema.model, std::span(events).first(20'000), false);
      REQUIRE(cinema.model->refit(sweeps));
      cinema.model->reset_report();
      testing::learn_all(*cinema.model, std::span(events).subspan(20'000), false);
      return cinema.mean("model");
    };
    CHECK(later_error(10) < later_error(0));
  }
  CHECK(!Cinema().model->refit(10));
}

}  // namespace freshet::ratings
