#include "online_models/sequence/whitening.hpp"

#include <Eigen/Eigenvalues>

#include "online_models/core/archive.hpp"

namespace freshet::sequence {

Whitening::Whitening() { Matrix::Map(matrix_.data()).setIdentity(); }

void Whitening::learn(const Gradient& gradient) {
  constexpr std::uint64_t kLongestMemory = 10'000;
  constexpr std::uint64_t kGradientsPerSolve = 256;
  constexpr float kRidge = 0.005F;  // Bounds the step along a feature that is seldom set.
  constexpr float kScale = 0.5F;
  constexpr float kTrickle = 1e-12F;  // Keeps a fading product from becoming denormal.
  const auto slopes = Eigen::Vector<float, feature::count>::Map(gradient.data());
  auto scatter = Matrix::Map(scatter_.data());
  const float gain = 1 / static_cast<float>(std::min(++gradients_, kLongestMemory));
  scatter.array() += gain * (slopes.lazyProduct(slopes.transpose()) - scatter).array() + kTrickle;
  if (gradients_ % kGradientsPerSolve != 0) return;
  // The symmetric root, since a triangular one would credit the first of two features that always agree.
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(scatter + kRidge * Matrix::Identity());
  if (axes.info() == Eigen::Success && axes.eigenvalues().minCoeff() > kRidge / 2)
    Matrix::Map(matrix_.data()) = kScale * axes.operatorInverseSqrt();
}

void Whitening::transfer(Archive& archive) { archive(scatter_, matrix_, gradients_); }

}  // namespace freshet::sequence
