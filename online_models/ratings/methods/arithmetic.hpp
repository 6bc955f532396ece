#pragma once

#include <bit>
#include <span>

#include "online_models/core/random.hpp"
#include "online_models/core/simd.hpp"

namespace freshet::ratings {

/// The natural logarithm of a positive number to within 0.06, which a float's bits give for free.
inline float rough_log(float value) {
  constexpr std::int32_t kBitsOfOne = std::bit_cast<std::int32_t>(1.0F);
  constexpr float kPerBit = std::numbers::ln2_v<float> / (1 << 23);
  return kPerBit * static_cast<float>(std::bit_cast<std::int32_t>(value) - kBitsOfOne);
}

/// P·x, for a covariance P of N rows that is zero beyond the given columns.
template <int N, int Columns = N>
Eigen::Array<float, N, 1> times_covariance(const float* covariance, const Eigen::Array<float, N, 1>& x) {
  using Column = Eigen::Array<float, N, 1>;
  // Two sums halve the chain of additions that must wait for each other.
  Column even = Column::Map(covariance) * x[0];
  Column odd = Column::Map(covariance + N) * x[1];
#pragma GCC unroll 8
  for (int k = 2; k < Columns; k += 2) {
    even += Column::Map(covariance + k * N) * x[k];
    if (k + 1 < Columns) odd += Column::Map(covariance + (k + 1) * N) * x[k + 1];
  }
  return even + odd;
}

/// P ← P − x·xᵀ.
template <int N>
void subtract_outer_square(float* covariance, const Eigen::Array<float, N, 1>& x) {
  using Column = Eigen::Array<float, N, 1>;
  // The compiler can keep a copy in registers, as no store may alias it.
  const Column copy = x;  // NOLINT(performance-unnecessary-copy-initialization)
#pragma GCC unroll 8
  for (int k = 0; k < N; ++k) Column::Map(covariance + k * N) -= copy * copy[k];
}

/// Whether parameters with this sum of squares are of any use as standard scores. False for NaN.
inline bool is_sane(float sum_of_squares) { return sum_of_squares < 1e4F; }

/// Moves a new item's vector off zero, where it would have no gradient. The noise is uniform.
inline void perturb(std::span<float> vector, float deviation, Random& random) {
  const float width = deviation * std::sqrt(12.0F);
  for (float& value : vector) value += width * static_cast<float>(random.uniform() - 0.5);
}

}  // namespace freshet::ratings
