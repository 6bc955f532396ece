#pragma once

#include <span>

#include "online_models/traffic/history.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// A forecast in full. On the series' Scale, each side of the median is taken for half a logistic
/// distribution, whose tail lies between Gauss's and Laplace's.
struct Distribution {
  Point point;
  double mean;
  double level;  ///< The median's.
  double below;  ///< The scale of each half.
  double above;
  double correlation;  ///< Of its error with those of the slots around it.
  double novelty;      ///< The share of its variance that its very neighbours do not have.
  Scale scale;

  [[nodiscard]] double quantile(double share) const {
    return from_scale(level + (share < 0.5 ? below : above) * std::log(share / (1 - share)), scale);
  }
};

/// The median of the sum of the slots' values, and an interval that holds it with the chance `interval`.
Point total_of(std::span<const Distribution> slots, double interval);
/// The same for the highest of them. There must be one.
Point peak_of(std::span<const Distribution> slots, double interval);

}  // namespace freshet::traffic
