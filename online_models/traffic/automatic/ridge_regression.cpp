#include "online_models/traffic/automatic/ridge_regression.hpp"

#include <Eigen/Cholesky>

#include "online_models/traffic/automatic/features.hpp"

namespace freshet::traffic {

template <std::size_t N>
bool RidgeRegression<N>::solve(Memory memory) {
  // The weights move ever less, and a solution costs as much as fifty updates.
  constexpr std::uint32_t kLongestInterval = 192;
  // Outweighs the rounding error in sums of floats.
  constexpr double kRelativeRidge = 2e-5;
  constexpr float kForgottenBelow = 1e-12F;

  const auto kept = static_cast<float>(std::pow(memory.forgetting, unsolved_));
  const auto fade = [&](Features& sums) {
    for (float& sum : sums) sum = std::abs(sum) < kForgottenBelow ? 0 : kept * sum;
    return as_vector(sums).template cast<double>();
  };
  Eigen::MatrixXd products(N, N);
  for (std::size_t i = 0; i < N; ++i) products.col(i) = fade(products_[i]);
  products.diagonal().array() += kRelativeRidge * products.diagonal().array() + memory.ridge;
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factors(products);
  const Eigen::VectorXd weights = factors.solve(Eigen::VectorXd(fade(moments_)));
  if (factors.info() != Eigen::Success || !weights.allFinite()) {
    *this = {};
    return false;
  }
  as_vector(weights_) = weights.cast<float>();
  unsolved_ = 0;
  interval_ = std::min(interval_ + 1, kLongestInterval);
  return true;
}

template class RidgeRegression<kFarFeatures>;
template class RidgeRegression<kNearFeatures>;

}  // namespace freshet::traffic
