#pragma once

#include <Eigen/Core>
#include <array>

namespace freshet::traffic {

/// A few floats that are worked on together. They are stored as a std::array, which needs no alignment.
template <int N>
using Floats = Eigen::Array<float, N, 1>;

template <std::size_t N>
auto as_floats(std::array<float, N>& values) {
  return Eigen::Map<Floats<N>>(values.data());
}

template <std::size_t N>
auto as_floats(const std::array<float, N>& values) {
  return Eigen::Map<const Floats<N>>(values.data());
}

/// Added to what an exponential mean approaches, it keeps the mean clear of the slow denormal numbers.
constexpr float kTiny = 1e-25F;

}  // namespace freshet::traffic
