#pragma once

#include <cstdint>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// How far an interval reaches on each side of a forecast, on the series' Scale.
struct Reach {
  double below;
  double above;
  FRESHET_FIELDS(Reach, below, above)
};

/// What follows from the share of values that an interval should hold.
struct Coverage {
  explicit Coverage(double share)
      : miss_rate(static_cast<float>((1 - share) / 2)), reach_per_error(-std::log(1 - share)) {}

  float miss_rate;  ///< On each side.
  /// The reach in mean absolute errors, were they Laplace-distributed: where calibration starts.
  double reach_per_error;
};

/// Calibrates an interval, whatever the errors' distribution: each side is the recent mean error times a
/// factor that grows on a miss and shrinks otherwise, and so settles where misses have the wanted rate
/// (Gibbs and Candès, "Adaptive Conformal Inference Under Distribution Shift", 2021). Starts as zero bytes.
class Spread {
 public:
  struct Gains {
    double error;
    float factor;
    double settling = 1;  ///< Less, for a young series' first errors to count less than its later ones.
  };

  [[nodiscard]] float count() const { return count_; }
  [[nodiscard]] float mean_error() const { return mean_error_; }

  [[nodiscard]] Reach reach(const Coverage& coverage) const {
    const double usual = coverage.reach_per_error * mean_error_;
    return {usual * below_, usual * above_};
  }

  /// `mean_error_then` is what `mean_error()` was when the forecast was made.
  void learn(double error, float mean_error_then, const Coverage& coverage, Gains gains) {
    const double usual = coverage.reach_per_error * mean_error_then;
    if (count_ == 0) below_ = above_ = 1;
    if (usual > 0) {
      adjust(below_, -error > usual * below_, coverage, gains);
      adjust(above_, error > usual * above_, coverage, gains);
    }
    approach(mean_error_, std::abs(error), settling_gain(1 + count_++ * gains.settling, gains.error));
  }

 private:
  static void adjust(float& factor, bool missed, const Coverage& coverage, Gains gains) {
    // A side that cannot miss, such as the one below a count of zero, must be able to come back.
    constexpr float kLeastFactor = 0.02F;
    constexpr float kMostFactor = 30;
    const float step = gains.factor * ((missed ? 1.0F : 0.0F) - coverage.miss_rate);
    const float exp_of_step = 1 + step * (1 + step / 2);
    factor = std::clamp(factor * exp_of_step, kLeastFactor, kMostFactor);
  }

  float mean_error_;
  float below_;
  float above_;
  float count_;

  FRESHET_FIELDS(Spread, mean_error_, below_, above_, count_)
};

}  // namespace freshet::traffic
