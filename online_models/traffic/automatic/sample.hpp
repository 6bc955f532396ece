#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/automatic/mixture.hpp"

namespace freshet::traffic {

/// How a forecast was made, to learn from when its slot arrives.
template <std::size_t N>
struct Sample {
  std::array<float, N> features;
  double base;
  float regressed;  ///< By a regression.
  float corrected;  ///< The same, improved: for the next slot by its time of day, and beyond by the Mixture.

  [[nodiscard]] Candidates candidates(const Past& past) const {
    Candidates all;
    std::copy_n(features.begin(), kSimpleForecasts, all.begin());
    all.back() = N == kNearFeatures ? corrected : regressed;
    // One step ahead, the plain regression is worth more than the value a long season ago.
    if (N == kNearFeatures) all[kLongLast] = regressed;
    const auto [least, most] = past.plausible();
    as_vector(all) =
        as_vector(all).cwiseMax(static_cast<float>(least - base)).cwiseMin(static_cast<float>(most - base));
    return all;
  }

  /// 0 if there is nothing to learn.
  double noise(double level, ErrorScale& scale) const {
    // Bounds the sums, also when a series that was constant or exactly regular stops being so.
    constexpr double kLeastNoisePerFeature = 1e-3;
    constexpr double kLeastFeature = 1e-20;
    const double assumed = scale.noise_of(level - base - regressed);
    const double largest = as_vector(features).cwiseAbs().maxCoeff();
    return largest < kLeastFeature ? 0 : std::max(assumed, kLeastNoisePerFeature * largest);
  }

  FRESHET_FIELDS(Sample, features, base, regressed, corrected)
};

}  // namespace freshet::traffic
