#pragma once

#include "online_models/sequence/candidates.hpp"

namespace freshet::sequence {

/// A change of basis in which the features' gradients are uncorrelated and of one size. Many features say
/// nearly the same, and steps taken on each alone would be slow to learn from their differences.
class Whitening {
 public:
  using Matrix = Eigen::Matrix<float, feature::count, feature::count>;
  using Gradient = std::array<float, feature::count>;

  Whitening();

  /// It is symmetric.
  [[nodiscard]] Eigen::Map<const Matrix> matrix() const { return Matrix::Map(matrix_.data()); }
  void learn(const Gradient& gradient);
  void transfer(Archive& archive);

 private:
  std::array<float, Matrix::SizeAtCompileTime> scatter_{};
  std::array<float, Matrix::SizeAtCompileTime> matrix_{};
  std::uint64_t gradients_ = 0;
};

}  // namespace freshet::sequence
