#pragma once

#include <cmath>

#include "online_models/core/report.hpp"
#include "online_models/traffic/history.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

enum class Predictor {
  model,
  last_value,
  seasonal_last_value,
  window,
  linear_decay,
  exponential_decay,
  autoregression
};

inline Scoreboard make_scoreboard() {
  return {{"model", "last_value", "seasonal_last_value", "window", "linear_decay", "exponential_decay",
           "autoregression"},
          {Measure::absolute_error, Measure::scaled_error, Measure::covered}};
}

/// Scores the forecasts of one value on a board from `make_scoreboard`.
class Scorer {
 public:
  /// `usual_change` is 0 for a series that has been constant, whose errors have no scale.
  Scorer(Scoreboard& board, double value, double usual_change)
      : board_(board), value_(value), per_change_(usual_change > kNegligible ? 1 / usual_change : 0) {}

  void score(Predictor predictor, double forecast) const {
    // One series that has all but stopped changing must not outweigh the rest.
    constexpr double kMostScaledError = 1000;
    const double error = std::abs(value_ - forecast);
    board_.add(static_cast<std::size_t>(predictor), kAbsoluteError, error);
    if (per_change_ > 0)
      board_.add(static_cast<std::size_t>(predictor), kScaledError,
                 std::min(error * per_change_, kMostScaledError));
  }

  void score_model(const Point& expected) const {
    score(Predictor::model, expected.value);
    const bool covered = expected.lower <= value_ && value_ <= expected.upper;
    board_.add(static_cast<std::size_t>(Predictor::model), kCovered, covered ? 1 : 0);
  }

 private:
  enum : std::size_t { kAbsoluteError, kScaledError, kCovered };

  Scoreboard& board_;
  double value_;
  double per_change_;
};

}  // namespace freshet::traffic
