#include "online_models/ratings/correction.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/ratings/arithmetic.hpp"

namespace freshet::ratings {
namespace {

using FeatureVector = Eigen::Array<float, Correction::kFeatures, 1>;

constexpr float kWeightPrior = 0.01F;
/// The share of the way back to the prior that a weight's variance goes with each lesson, on average.
constexpr float kWeightDrift = 3e-6F;
/// So few weights soon settle, and an ever thinner sample of later ratings keeps them current.
constexpr std::uint64_t kLessonsPerSlowdown = 80'000;
constexpr std::uint64_t kLongestInterval = 16;

}  // namespace

Correction::Correction() {
  for (int k = 0; k < kFeatures; ++k) covariance_[k * kFeatures + k] = kWeightPrior;
}

[[gnu::flatten]] float Correction::predict(const Features& features) const {
  return (FeatureVector::Map(weights_.data()) * FeatureVector::Map(features.data())).sum();
}

[[gnu::flatten]] bool Correction::learn(const Features& features, float error, float noise) {
  ++lessons_;
  // Scrambled, so that no regular pattern in the stream always escapes.
  if (Random(lessons_).below(std::min(1 + lessons_ / kLessonsPerSlowdown, kLongestInterval)) != 0)
    return true;
  const FeatureVector input = FeatureVector::Map(features.data());
  const FeatureVector spread = times_covariance(covariance_.data(), input);
  const float precision = 1 / (noise + (spread * input).sum());
  auto weights = FeatureVector::Map(weights_.data());
  weights += spread * (error * precision);
  subtract_outer_square<kFeatures>(covariance_.data(), spread * std::sqrt(precision));
  float& variance = covariance_[lessons_ % kFeatures * (kFeatures + 1)];
  variance += kFeatures * kWeightDrift * (kWeightPrior - variance);
  if (precision > 0 && is_sane(weights.square().sum())) return true;
  *this = Correction();
  return false;
}

void Correction::transfer(Archive& archive) { archive(weights_, covariance_, lessons_); }

}  // namespace freshet::ratings
