#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/floats.hpp"

namespace freshet::traffic {

/// Holds a series against its own past, which needs no season. The value and the size of its forecast's error
/// are each smoothed over 1, 4, 16 and 64 slots, and each of the eight keeps the range that it has covered.
/// Starts as zero bytes.
class Novelty {
 public:
  struct Reading {
    float excess;         ///< How far they lie outside their ranges, in widths and in sum.
    float surprise;       ///< The largest smoothed error, over its mean size.
    float even_surprise;  ///< The same for errors that have been evened out over the day.
  };

  Reading learn(double value, double error, double even_error) {
    constexpr float kValuesToStart = 10;
    constexpr float kShareBelow = 1;
    constexpr float kLag = 1.18F;
    constexpr float kFading = 0.0001F;
    constexpr float kLeastGain = 0.002F;
    if (count_ == 0) origin_ = value;
    count_ += 1;
    const Floats<8> gains =
        Floats<8>{1, 1 / 4.0F, 1 / 16.0F, 1 / 64.0F, 1, 1 / 4.0F, 1 / 16.0F, 1 / 64.0F}.max(1 / count_);
    const auto halves = [](double first, double second) -> Floats<8> {
      const auto a = static_cast<float>(first) + kTiny;
      const auto b = static_cast<float>(second) + kTiny;
      return {a, a, a, a, b, b, b, b};
    };

    auto means = as_floats(means_);
    auto lows = as_floats(lows_);
    auto highs = as_floats(highs_);
    means += gains * (halves(value - origin_, std::abs(error)) - means);
    if (count_ < kValuesToStart) lows = highs = means;
    const Floats<8> above = (means - highs).max(0.0F);
    const Floats<8> below = (lows - means).max(0.0F);
    const Floats<8> weights{1.7F, 1, 5.55F, 1.1F, 1, 0.803F, 1, 1.6F};
    const float excess =
        (weights * ((above + kShareBelow * below) / (highs - lows + kTiny)).min(kMost)).sum();
    // A range lags by half its span, or a smoothed value would push it along and never leave it.
    const Floats<8> lags = (2 * kLag * gains).min(1.0F);
    highs += lags * above + kFading * (means + kTiny - highs);
    lows += kFading * (means - kTiny - lows) - lags * below;

    auto errors = as_floats(errors_);
    auto sizes = as_floats(error_sizes_);
    errors += gains * (halves(error, even_error) - errors);
    const Floats<8> surprises = (errors.abs() / (sizes + kTiny)).min(kMost);
    sizes += std::max(1 / count_, kLeastGain) * (errors.abs() - sizes);
    return {excess, surprises.head<4>().maxCoeff(), surprises.tail<4>().maxCoeff()};
  }

 private:
  static constexpr float kMost = 1e6;

  double origin_;
  std::array<float, 8> means_;
  std::array<float, 8> lows_;
  std::array<float, 8> highs_;
  std::array<float, 8> errors_;
  std::array<float, 8> error_sizes_;
  float count_;
  std::uint32_t padding_;

  FRESHET_FIELDS(Novelty, origin_, means_, lows_, highs_, errors_, error_sizes_, count_, padding_)
};

}  // namespace freshet::traffic
