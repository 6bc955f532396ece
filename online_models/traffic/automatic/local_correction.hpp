#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/automatic/features.hpp"
#include "online_models/traffic/automatic/ridge_regression.hpp"

namespace freshet::traffic {

/// What the one-step regression misses at one time of day: the morning rush follows other rules than the
/// night. A Kalman filter on the weights that keeps only their variances. Starts as zero bytes.
class LocalCorrection {
 public:
  using Features = std::array<float, kNearFeatures>;

  [[nodiscard]] float predict(const Features& features) const {
    return as_vector(weights_).dot(as_vector(features));
  }

  void learn(const Features& features, double error, double noise) {
    constexpr float kPriorVariance = 0.01F;
    // The share of its certainty that a weight keeps from one visit to the next.
    constexpr float kKept = 0.9995F;
    const auto x = standardised(features, noise);
    auto certainties = as_vector(certainties_);
    const decltype(x) spread = (kPriorVariance - certainties.array()) * x.array();
    const decltype(x) gains = spread / (1 + spread.dot(x));
    as_vector(weights_) += static_cast<float>(error / noise) * gains;
    certainties = (kKept * (certainties + gains.cwiseProduct(spread))).cwiseMax(kLeastCertainty);
  }

 private:
  static constexpr float kLeastCertainty = 1e-12F;

  Features weights_;
  Features certainties_;  // How far each variance has fallen from the prior's.

  FRESHET_FIELDS(LocalCorrection, weights_, certainties_)
};

}  // namespace freshet::traffic
