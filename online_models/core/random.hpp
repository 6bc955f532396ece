#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "online_models/core/layout.hpp"

namespace freshet {

/// SplitMix64. One word of state, and unlike <random>'s distributions the same in every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// In [0, bound).
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>(((next() >> 32) * bound) >> 32);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// In [0, bound), with k drawn about in proportion to 1 / (k + 1), as popularity tends to be.
  std::uint32_t skewed(std::uint32_t bound) {
    return static_cast<std::uint32_t>(std::pow(bound + 1.0, uniform())) - 1;
  }

 private:
  std::uint64_t state_;

  FRESHET_LAYOUT(Random, 0, 596542, state_)
};

}  // namespace freshet
