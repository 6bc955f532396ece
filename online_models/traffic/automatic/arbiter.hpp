#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// Shares a forecast between one that is learned from examples and one that needs few, by their errors. The
/// learned one starts with nothing, and earns its share. Starts as zero bytes.
class Arbiter {
 public:
  struct Caution {
    float trials;  ///< With fewer than these, the odds on the structural forecast rise steeply.
    double gain;   ///< Of the errors.
    float sharpness;
    float doubt;  ///< The odds on the structural forecast, at equal errors.
  };

  [[nodiscard]] float blend(float learned, float structural) const {
    return share_ * learned + (1 - share_) * structural;
  }
  [[nodiscard]] float learned_share() const { return share_; }

  void learn(float learned_error, float structural_error, const Caution& caution) {
    count_ += 1;
    // Early errors, made with little to go by, count less.
    const double share = settling_gain((2 * count_ + 1) / 3, caution.gain);
    approach(learned_error_, std::abs(learned_error), share);
    approach(structural_error_, std::abs(structural_error), share);
    if (count_ > kAlwaysWeighed && static_cast<std::uint32_t>(count_) % kWeighingInterval != 0) return;
    const float ratio = std::clamp((learned_error_ + 1e-30F) / (structural_error_ + 1e-30F), 0.01F, 100.0F);
    // A clear lead needs few trials.
    const float doubt = caution.trials * caution.trials / (count_ * count_) + caution.doubt;
    share_ = 1 / (1 + doubt * std::pow(ratio, caution.sharpness));
    count_ = std::min(count_, kMostCounted);
  }

 private:
  static constexpr float kAlwaysWeighed = 200;
  static constexpr std::uint32_t kWeighingInterval = 8;
  static constexpr float kMostCounted = 1 << 20;

  float learned_error_;
  float structural_error_;
  float count_;
  float share_;

  FRESHET_FIELDS(Arbiter, learned_error_, structural_error_, count_, share_)
};

}  // namespace freshet::traffic
