#pragma once

#include <span>

#include "online_models/traffic/history.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// A symmetric distribution whose log-odds are z + c·z³. For a lightness of 0 it is the logistic one, and for
/// 1 all but Gauss's (Page, "Approximations to the Cumulative Normal Function", 1977).
struct Bell {
  [[nodiscard]] double cubic() const { return 0.0173 * lightness; }
  /// The z below which `share` lies.
  [[nodiscard]] double distance(double share) const;

  double lightness;
};

/// A forecast in full. On the series' Scale, each side of `level` is half a Bell.
struct Distribution {
  Point point;
  double mean;
  double level;  ///< The median's, but for the `chance`.
  double below;  ///< The scale of each half.
  double above;
  double correlation;  ///< Of its error with those of the slots around it.
  double novelty;      ///< The share of its variance that its very neighbours do not have.
  Scale scale;
  Bell bell{};
  double chance = 1;  ///< That there is anything at all, such as an order. Else the value is nil.

  [[nodiscard]] double quantile(double share) const;
};

/// The median of the sum of the slots' values, and an interval that holds it with the chance `interval`.
Point total_of(std::span<const Distribution> slots, double interval);
/// The same for the highest of them. There must be one.
Point peak_of(std::span<const Distribution> slots, double interval);

}  // namespace freshet::traffic
