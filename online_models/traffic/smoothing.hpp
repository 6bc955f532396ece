#pragma once

#include <algorithm>
#include <cmath>

namespace freshet::traffic {

/// Differences below this are dropped, so that a long constant run never reaches the slow denormal numbers.
constexpr double kNegligible = 1e-30;

/// One step of an exponential mean.
template <class Number>
void approach(Number& mean, double target, double gain) {
  const double distance = target - mean;
  mean = static_cast<Number>(std::abs(distance) < kNegligible ? target : mean + gain * distance);
}

/// The gain for the `count`th value: a plain mean at first, and an exponential one from 1 / `least` on.
inline double settling_gain(double count, double least) { return count * least < 1 ? 1 / count : least; }

/// The scale on which a series' errors are about equally large at any level.
enum class Scale : std::uint32_t {
  root,    ///< Counts vary as their square root.
  linear,  ///< For a series that crosses zero, which is no count.
};

inline double to_scale(double value, Scale scale) {
  return scale == Scale::root ? std::copysign(std::sqrt(std::abs(value)), value) : value;
}

inline double from_scale(double level, Scale scale) {
  return scale == Scale::root ? level * std::abs(level) : level;
}

}  // namespace freshet::traffic
