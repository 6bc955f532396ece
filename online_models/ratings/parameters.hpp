#pragma once

#include <Eigen/Core>
#include <cstring>

#include "online_models/ratings/method.hpp"

namespace freshet::ratings {

/// Parameters are worked on eight at a time, which is one AVX register. A vector is padded with zeros.
constexpr std::size_t kLaneWidth = 8;
using Lane = Eigen::Array<float, kLaneWidth, 1>;

constexpr std::size_t lanes_for(std::size_t count) { return (count + kLaneWidth - 1) / kLaneWidth; }
inline Eigen::Map<Lane> lane(float* values, std::size_t number = 0) {
  return Eigen::Map<Lane>(values + number * kLaneWidth);
}
inline Eigen::Map<const Lane> lane(const float* values, std::size_t number = 0) {
  return Eigen::Map<const Lane>(values + number * kLaneWidth);
}

/// P·x, for an N × N covariance P.
template <int N>
Eigen::Array<float, N, 1> times_covariance(const float* covariance, const Eigen::Array<float, N, 1>& x) {
  using Column = Eigen::Array<float, N, 1>;
  // Two sums halve the chain of additions that must wait for each other.
  Column even = Column::Zero();
  Column odd = Column::Zero();
#pragma GCC unroll 4
  for (int k = 0; k < N; k += 2) {
    even += Column::Map(covariance + k * N) * x[k];
    odd += Column::Map(covariance + (k + 1) * N) * x[k + 1];
  }
  return even + odd;
}

/// P ← P − x·xᵀ.
template <int N>
void subtract_outer_square(float* covariance, const Eigen::Array<float, N, 1>& x) {
  using Column = Eigen::Array<float, N, 1>;
  const Column copy = x;  // Which the compiler can keep in registers, as no store may alias it.
#pragma GCC unroll 8
  for (int k = 0; k < N; ++k) Column::Map(covariance + k * N) -= copy * copy[k];
}

inline void prefetch_bytes(const void* first, std::size_t size) {
  constexpr std::size_t kLineBytes = 64;
  const auto* bytes = static_cast<const std::byte*>(first);
  for (std::size_t offset = 0; offset < size; offset += kLineBytes) __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + size - 1);
}

/// Whether parameters with this sum of squares are of any use as standard scores. False for NaN.
inline bool is_sane(float sum_of_squares) { return sum_of_squares < 1e4F; }

/// Moves a new item's vector off zero, where it would have no gradient. The noise is uniform.
inline void scatter(std::span<float> vector, float deviation, Random& random) {
  const float width = deviation * std::sqrt(12.0F);
  for (float& value : vector) value += width * static_cast<float>(random.uniform() - 0.5);
}

/// The floats that follow a head in its row of Parameters.
template <class Head>
auto* tail_of(Head& head) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Head>, const float, float>*>(&head + 1);
}

/// A row for each user or item: a Head, then as many lanes as the settings call for.
template <class Head>
class Parameters {
 public:
  explicit Parameters(std::size_t lanes)
      : rows_(sizeof(Head) + lanes * sizeof(Lane)), blank_(rows_.row_bytes()) {
    new (blank_.data()) Head{};
  }

  /// A stranger's row, for the owner to fill with priors before any use.
  Head& blank() { return *reinterpret_cast<Head*>(blank_.data()); }

  /// kUnknown reads as a stranger.
  [[nodiscard]] const Head& read(Index row) const {
    return *reinterpret_cast<const Head*>(row == kUnknown ? blank_.data() : &rows_.read(row));
  }
  Head& write(Index row) { return *reinterpret_cast<Head*>(&rows_.write(row)); }

  void reset(Index row) {
    rows_.reach(row);
    std::memcpy(&rows_.write(row), blank_.data(), blank_.size());
  }

  void prefetch(Index row) const { prefetch_bytes(&rows_.read(row), row_bytes()); }
  [[nodiscard]] std::size_t row_bytes() const { return rows_.row_bytes(); }
  void transfer(Archive& archive) { rows_.transfer(archive); }

 private:
  Rows<std::byte> rows_;
  std::vector<std::byte> blank_;
};

}  // namespace freshet::ratings
