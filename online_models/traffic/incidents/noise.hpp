#pragma once

#include <array>

#include "online_models/traffic/incidents/tail.hpp"

namespace freshet::traffic {

/// How a series scatters about its normal when nothing is wrong. Starts as zero bytes.
class Noise {
 public:
  static constexpr std::size_t kHours = 24;

  /// How much noisier than usual this hour of the day is.
  [[nodiscard]] float factor(std::size_t hour) const {
    constexpr float kSlotsAssumed = 30;
    constexpr float kLeastFactor = 0.5F;
    return std::max((factors_[hour] * counts_[hour] + kSlotsAssumed) / (counts_[hour] + kSlotsAssumed),
                    kLeastFactor);
  }
  [[nodiscard]] double mean_error() const { return mean_error_; }
  [[nodiscard]] const Tail& tail(double side) const { return tails_[side > 0 ? 1 : 0]; }

  /// From 0 for noise whose extremes come alone, to 1 for a series whose extremes are events.
  [[nodiscard]] float burstiness() const {
    constexpr float kExtremesAssumed = 16.8F;
    constexpr float kRepeatsByChance = 0.072F;
    constexpr float kRepeatsOfEvents = 0.081F;
    return std::clamp((repeats_ / (extremes_ + kExtremesAssumed) - kRepeatsByChance) / kRepeatsOfEvents, 0.0F,
                      1.0F);
  }

  void learn_size(double error, std::size_t hour, float gain) {
    constexpr double kMostFactor = 20;
    approach(mean_error_, std::abs(error), gain);
    if (mean_error_ == 0) return;
    counts_[hour] = std::min(counts_[hour] + 1, std::max(20.0F, 2 / (gain * kHours)));
    approach(factors_[hour], std::min(std::abs(error) / mean_error_, kMostFactor), 1 / counts_[hour]);
  }

  /// `score` is an error in mean errors.
  void learn_shape(float score, float count) {
    tails_[0].learn(std::max(-score, 0.0F), count);
    tails_[1].learn(std::max(score, 0.0F), count);
  }

  /// `side` is 1 or −1 for a value beyond a tail's edge, and otherwise 0.
  void note_extreme(int side, bool learns) {
    constexpr float kShareKept = 0.995F;
    if (learns && last_side_ != 0) {
      repeats_ = kShareKept * repeats_ + (side == last_side_ ? 1.0F : 1e-6F);
      extremes_ = kShareKept * extremes_ + 1;
    }
    last_side_ = side;
  }

  void scale(double factor) { mean_error_ *= factor; }

 private:
  double mean_error_;
  std::array<float, kHours> factors_;
  std::array<float, kHours> counts_;
  std::array<Tail, 2> tails_;
  float extremes_;
  float repeats_;  // Extremes that another followed on the same side.
  std::int64_t last_side_;

  FRESHET_FIELDS(Noise, mean_error_, factors_, counts_, tails_, extremes_, repeats_, last_side_)
};

}  // namespace freshet::traffic
