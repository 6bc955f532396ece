#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/automatic/features.hpp"
#include "online_models/traffic/automatic/ridge_regression.hpp"

namespace freshet::traffic {

/// The simple forecasts, and last a regression's, each less the base.
using Candidates = std::array<float, kSimpleForecasts + 1>;

/// Blends forecasts with weights (least error / error)^sharpness, by their recent mean absolute errors.
/// It thus follows whichever suits the series, and is never far behind the best. Starts as zero bytes.
class Mixture {
 public:
  /// The sharpness is 2^`doublings`.
  [[nodiscard]] float blend(const Candidates& candidates, int doublings) const {
    // Lower ratios weigh nothing, and their powers would be slow denormals.
    constexpr float kLeastRatio = 0.1F;
    const auto errors = as_vector(errors_).array() + kFloor;
    Eigen::Array<float, std::tuple_size_v<Candidates>, 1> weights =
        (errors.minCoeff() / errors).max(kLeastRatio);
    for (; doublings > 0; --doublings) weights = weights.square();
    return (weights * as_vector(candidates).array()).sum() / weights.sum();
  }

  void learn(const Candidates& candidates, float outcome, float gain) {
    auto errors = as_vector(errors_);
    errors.array() += gain * ((as_vector(candidates).array() - outcome).abs() + kFloor - errors.array());
  }

 private:
  static constexpr float kFloor = 1e-20F;

  Candidates errors_;

  FRESHET_FIELDS(Mixture, errors_)
};

/// How large a regression's errors usually are. Starts as zero bytes.
class ErrorScale {
 public:
  /// Takes in an error, and returns the noise to assume of its sample. That grows with the error, so that
  /// least squares fit the median and an outlier has little say.
  double noise_of(double error) {
    constexpr double kRecentGain = 0.02;
    constexpr double kLastingGain = 0.001;
    constexpr double kLeastRecentShare = 0.1;
    const double size = std::abs(error);
    approach(recent_, size, settling_gain(++count_, kRecentGain));
    approach(lasting_, size, settling_gain(count_, kLastingGain));
    const double recent = std::max(recent_, kLeastRecentShare * lasting_);
    return std::sqrt(std::max(size, recent / 2) * std::sqrt(recent * lasting_));
  }

  [[nodiscard]] double count() const { return count_; }

 private:
  double recent_;
  double lasting_;
  double count_;

  FRESHET_FIELDS(ErrorScale, recent_, lasting_, count_)
};

}  // namespace freshet::traffic
