#include "online_models/ratings/correction.hpp"

#include "online_models/ratings/parameters.hpp"

namespace freshet::ratings {
namespace {

using FeatureVector = Eigen::Array<float, Correction::kFeatures, 1>;

constexpr float kWeightPrior = 0.01F;
/// The share of the way back to the prior that a weight's variance goes with each lesson.
constexpr float kWeightDrift = 3e-6F;
/// So few weights are settled by then, and a sample of later ratings keeps them current.
constexpr std::uint64_t kLessonsInFull = 200'000;
constexpr std::uint64_t kSamplingPeriod = 8;

}  // namespace

Correction::Correction() {
  for (int k = 0; k < kFeatures; ++k) covariance_[k * kFeatures + k] = kWeightPrior;
}

float Correction::predict(const Features& features) const {
  return (FeatureVector::Map(weights_.data()) * FeatureVector::Map(features.data())).sum();
}

bool Correction::learn(const Features& features, float error, float noise) {
  if (++lessons_ > kLessonsInFull && lessons_ % kSamplingPeriod != 0) return true;
  const FeatureVector input = FeatureVector::Map(features.data());
  const FeatureVector spread = times_covariance(covariance_.data(), input);
  const float precision = 1 / (noise + (spread * input).sum());
  auto weights = FeatureVector::Map(weights_.data());
  weights += spread * (error * precision);
  subtract_outer_square<kFeatures>(covariance_.data(), spread * std::sqrt(precision));
  for (int k = 0; k < kFeatures; ++k) {
    float& variance = covariance_[k * kFeatures + k];
    variance += kWeightDrift * (kWeightPrior - variance);
  }
  if (precision > 0 && is_sane(weights.square().sum())) return true;
  *this = Correction();
  return false;
}

}  // namespace freshet::ratings
