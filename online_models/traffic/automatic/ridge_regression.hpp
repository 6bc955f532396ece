#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

template <std::size_t N>
auto as_vector(std::array<float, N>& values) {
  return Eigen::Map<Eigen::Matrix<float, N, 1>>(values.data());
}

template <std::size_t N>
auto as_vector(const std::array<float, N>& values) {
  return Eigen::Map<const Eigen::Matrix<float, N, 1>>(values.data());
}

/// `values` in units of `noise`, without those so small that their products would be slow denormals.
template <std::size_t N>
Eigen::Matrix<float, N, 1> standardised(const std::array<float, N>& values, double noise) {
  constexpr float kSmallest = 1e-6F;
  std::array<float, N> result;
  const auto factor = static_cast<float>(1 / noise);
  for (std::size_t i = 0; i < N; ++i) {
    const float value = factor * values[i];
    result[i] = std::abs(value) < kSmallest ? 0 : value;
  }
  return as_vector(result);
}

/// The w that minimise Σ forgetting^age·((y − w·x) / noise)² + ridge·‖w‖². Starts as zero bytes.
///
/// It sums the normal equations and solves them now and then. The ridge is added only then and so never
/// fades, which keeps the weights tame however little the features vary.
template <std::size_t N>
class RidgeRegression {
 public:
  using Features = std::array<float, N>;
  struct Memory {
    double forgetting;
    double ridge;
  };

  [[nodiscard]] float predict(const Features& features) const {
    return as_vector(weights_).dot(as_vector(features));
  }

  /// False if the sums had to be dropped.
  bool learn(const Features& features, double target, double noise, Memory memory) {
    const auto x = standardised(features, noise);
    add_products<0>(x);
    as_vector(moments_) += static_cast<float>(target / noise) * x;
    return ++unsolved_ < interval_ || solve(memory);
  }

  /// Brings the weights up to date.
  bool solve(Memory memory);

 private:
  /// Only the lower triangle is read, so the blocks above it are left out.
  template <std::size_t First>
  void add_products(const Eigen::Matrix<float, N, 1>& x) {
    constexpr std::size_t kBlock = 8;
    for (std::size_t i = First; i < First + kBlock; ++i)
      as_vector(products_[i]).template tail<N - First>() += x[i] * x.template tail<N - First>();
    if constexpr (First + kBlock < N) add_products<First + kBlock>(x);
  }

  std::array<Features, N> products_;
  Features moments_;
  Features weights_;
  std::uint32_t unsolved_;
  std::uint32_t interval_;

  FRESHET_FIELDS(RidgeRegression, products_, moments_, weights_, unsolved_, interval_)
};

}  // namespace freshet::traffic
