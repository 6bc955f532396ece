#include "online_models/traffic/normal/cycle.hpp"

#include <bit>
#include <vector>

namespace freshet::traffic {
namespace {

std::uint16_t packed(float value) { return Eigen::bfloat16(value).value; }
float unpacked(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

/// Of the values less their straight line, up to a lag of two thirds of them.
std::vector<float> autocorrelations(std::span<const float> values) {
  const auto count = std::ssize(values);
  Eigen::VectorXf rest = Eigen::Map<const Eigen::VectorXf>(values.data(), count);
  const float largest = rest.cwiseAbs().maxCoeff();
  if (largest < kTiny) return {};
  rest /= largest;
  rest.array() -= rest.mean();
  const float swing = rest.cwiseAbs().maxCoeff();
  if (swing < 0.02F) return {};
  rest /= swing;
  const Eigen::VectorXf line = Eigen::VectorXf::LinSpaced(count, -1, 1);
  rest -= line * (line.dot(rest) / line.squaredNorm());
  const float variance = rest.squaredNorm() / static_cast<float>(count);
  // A few spikes that happen to lie evenly are no season, nor is the rounding error of a line.
  constexpr float kLeastVariance = 0.01F;
  if (variance < kLeastVariance) return {};
  std::vector<float> result(2 * count / 3);
  for (std::ptrdiff_t lag = 0; lag < std::ssize(result); ++lag)
    result[lag] =
        rest.head(count - lag).dot(rest.tail(count - lag)) / static_cast<float>(count - lag) / variance;
  return result;
}

/// The top of the parabola through the highest point within `reach` of `lag` and its neighbours.
double peak_near(std::span<const float> curve, double lag, double reach) {
  const auto first = std::max(std::lround(lag - reach), 1L);
  const auto last = std::min(std::lround(lag + reach), std::ssize(curve) - 2);
  const auto top = std::max_element(curve.begin() + first, curve.begin() + last + 1);
  const double bend = 2 * top[0] - top[-1] - top[1];
  return static_cast<double>(top - curve.begin()) +
         (bend > 0 ? std::clamp((top[1] - top[-1]) / (2 * bend), -0.5, 0.5) : 0);
}

}  // namespace

std::optional<double> find_period(std::span<const float> values) {
  constexpr float kLeastHeight = 0.35F;
  constexpr float kStandardErrors = 4.5F;
  const std::vector<float> curve = autocorrelations(values);
  const float least_height =
      std::max(kLeastHeight, kStandardErrors / std::sqrt(static_cast<float>(values.size())));
  // A multiple of the period does about as well, so it must do clearly better.
  constexpr float kClearlyBetter = 1.15F;
  std::size_t best = 0;
  float best_height = least_height / kClearlyBetter;
  float trough = 1;
  for (std::size_t lag = 2; 2 * lag + 2 < curve.size(); ++lag) {
    trough = std::min(trough, curve[lag - 1]);
    if (curve[lag] < curve[lag - 1] || curve[lag] < curve[lag + 1]) continue;
    // A chance wave does not come back a second time.
    const float again = *std::max_element(&curve[2 * lag - 1], &curve[2 * lag + 2]);
    const float height = std::min(curve[lag], again) - std::max(trough, 0.0F);
    if (height <= kClearlyBetter * best_height) continue;
    best = lag;
    best_height = height;
  }
  if (best == 0) return std::nullopt;
  // Each further multiple fixes the period more finely.
  double period = peak_near(curve, static_cast<double>(best), 0);
  for (double times = 2; (times + 0.25) * period < static_cast<double>(curve.size()) - 2; times *= 2)
    period = peak_near(curve, times * period, period / 4) / times;
  return period;
}

float Cycle::shape_at(std::int64_t slot) const {
  return profile_.at(slot - anchor_slot_, bins_).value_or(Profile::Reading{}).level;
}

void Cycle::learn(std::int64_t slot, float residual, const Normal& normal) {
  // Their squares must fit a float.
  constexpr float kLargest = 1e18F;
  constexpr float kCyclesRemembered = 4;
  constexpr float kNoAgreement = 0.5F;
  constexpr float kFullAgreement = 0.9F;
  residual = std::clamp(residual, -kLargest, kLargest);
  const float shape = shape_at(slot);
  approach(centre_, residual - share_ * shape, profile_.bins() > 0 ? 1 / (2 * profile_.length()) : 0.01);
  if (profile_.bins() > 0) {
    const float swing = residual - centre_;
    const double gain = settling_gain(++trials_, 1 / std::max(kCyclesRemembered * profile_.length(), 100.0));
    approach(agreement_, swing * shape, gain);
    approach(power_, shape * shape, gain);
    // A shape that chance has made agrees half as well at best.
    share_ = power_ > 0 ? std::clamp((agreement_ / power_ - kNoAgreement) / (kFullAgreement - kNoAgreement),
                                     0.0F, 1.0F)
                        : 0;
    profile_.learn(slot - anchor_slot_, {swing, 0, 0}, bins_);
  }
  collect(slot, residual, normal);
}

/// Searches whenever the samples have doubled. Full, they are paired up to look for longer seasons.
void Cycle::collect(std::int64_t slot, float residual, const Normal& normal) {
  constexpr std::int32_t kFewestSamples = 64;
  constexpr std::int32_t kMostDoublings = 3;
  std::int64_t place = (slot - first_slot_) >> doublings_;
  if (place >= kSamples && place < 2 * kSamples) search(kSamples, slot, normal);
  if (place >= kSamples && place < 2 * kSamples && doublings_ < kMostDoublings) {
    for (std::int64_t i = 0; i < kSamples; ++i)
      samples_[i] = packed(2 * i < kSamples ? unpacked(samples_[2 * i]) + unpacked(samples_[2 * i + 1]) : 0);
    ++doublings_;
    place /= 2;
  } else if (place >= kSamples || place < 0) {
    samples_ = {};
    first_slot_ = slot;
    first_residual_ = centre_;
    place = doublings_ = 0;
  } else if (place >= std::max(2 * searched_, kFewestSamples)) {
    search(place, slot, normal);
  }
  samples_[place] = packed(unpacked(samples_[place]) + (residual - first_residual_));
}

void Cycle::search(std::int64_t samples, std::int64_t slot, const Normal& normal) {
  searched_ = static_cast<std::int32_t>(samples);
  std::vector<float> values(samples);
  std::ranges::transform(std::span(samples_).first(samples), values.begin(), unpacked);
  const auto period = find_period(values);
  // Pairing blurs a short season into an alias, and the search before has seen it clearly.
  constexpr double kLeastPairedPeriod = 16;
  if (!period || (doublings_ > 0 && *period < kLeastPairedPeriod)) return;
  double length = std::ldexp(*period, doublings_);
  constexpr double kWholeWithin = 0.001;
  if (std::abs(length - std::round(length)) < kWholeWithin * length + 0.01) length = std::round(length);
  if (!normal.covers(length)) adopt(length, slot);
}

void Cycle::adopt(double length, std::int64_t slot) {
  constexpr double kSameWithin = 0.03;
  constexpr float kGain = 0.2F;
  const double before = profile_.length();
  if (before > 0 && std::abs(length / before - 1) < kSameWithin) {
    // The shape stays, and the cycle under way began when it did.
    anchor_slot_ = slot - std::llround(std::fmod(static_cast<double>(slot - anchor_slot_), before));
    profile_ = {length, std::min(profile_.bins(), static_cast<std::uint32_t>(length)), 0, kGain};
    return;
  }
  constexpr float kShareToKeep = 0.5F;
  if (share_ > kShareToKeep &&
      std::abs(length / before - std::round(length / before)) < kSameWithin * length / before)
    return;
  profile_ = {length, std::min(kMostBins, static_cast<std::uint32_t>(length)), 0, kGain};
  anchor_slot_ = slot;
  bins_ = {};
  agreement_ = power_ = share_ = trials_ = 0;
}

}  // namespace freshet::traffic
