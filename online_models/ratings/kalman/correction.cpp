#include "online_models/ratings/kalman/correction.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/ratings/methods/arithmetic.hpp"

namespace freshet::ratings {
namespace {

using FeatureVector = Eigen::Array<float, Correction::kFeatures, 1>;

constexpr float kWeightPrior = 0.01F;
/// The share of the way back to the prior that a weight's variance goes with each example, on average.
constexpr float kWeightDrift = 3e-6F;
/// The few weights soon settle, so learning thins out: it takes one example in 1 + examples / this, down
/// to one in kLongestInterval.
constexpr std::uint64_t kExamplesPerSlowdown = 80'000;
constexpr std::uint64_t kLongestInterval = 16;

}  // namespace

Correction::Correction() {
  for (int k = 0; k < kFeatures; ++k) covariance_[k * kFeatures + k] = kWeightPrior;
}

[[gnu::flatten]] float Correction::predict(const Features& features) const {
  return (FeatureVector::Map(weights_.data()) * FeatureVector::Map(features.data())).sum();
}

[[gnu::flatten]] bool Correction::learn(const Features& features, float error, float noise) {
  ++examples_;
  // The sample is random, since taking every nth rating could miss a periodic part of the stream.
  if (Random(examples_).below(std::min(1 + examples_ / kExamplesPerSlowdown, kLongestInterval)) != 0)
    return true;
  const FeatureVector input = FeatureVector::Map(features.data());
  const FeatureVector cross = times_covariance(covariance_.data(), input);
  const float precision = 1 / (noise + (cross * input).sum());
  auto weights = FeatureVector::Map(weights_.data());
  weights += cross * (error * precision);
  subtract_outer_square<kFeatures>(covariance_.data(), cross * std::sqrt(precision));
  float& variance = covariance_[examples_ % kFeatures * (kFeatures + 1)];
  variance += kFeatures * kWeightDrift * (kWeightPrior - variance);
  if (precision > 0 && is_sane(weights.square().sum())) return true;
  *this = Correction();
  return false;
}

void Correction::transfer(Archive& archive) { archive(weights_, covariance_, examples_); }

}  // namespace freshet::ratings
