#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"
#include "online_models/traffic/uncertainty/distribution.hpp"
#include "online_models/traffic/uncertainty/horizons.hpp"

namespace freshet::traffic {

/// What an interval does not tell of a series' errors: how they lean, which sets the mean apart from the
/// median, and how far neighbours err together, which decides the error of a total. Starts as zero bytes.
class ErrorShape {
 public:
  /// For the slot after the newest, on the series' Scale.
  void learn_next(double forecast, double level) {
    // What comes of a forecast of nil is another matter: an order for a spare part, or nothing all night.
    if (forecast == 0) {
      const double gain = settling_gain(++nil_count_, kGain);
      approach(after_nil_, level * std::abs(level), gain);
      approach(level_after_nil_, std::abs(level), gain);
      approach(chance_after_nil_, level != 0 ? 1 : 0, gain);
      return;
    }
    // Early errors, made with little to go by, count less.
    const double gain = settling_gain((++count_ + 2) / 3, kGain);
    approach(mean_, level - forecast, gain);
    approach(mean_square_, (level - forecast) * (level - forecast), gain);
  }

  /// For a probe. `error` is in the band's mean errors.
  void learn_ahead(std::size_t band, std::int64_t slot, double error) {
    constexpr double kMost = 4;
    constexpr float kSlowGain = 0.003F;
    Together& together = together_[band];
    error = std::clamp(error, -kMost, kMost);
    const double gain = settling_gain(together.count += 1, kSlowGain);
    approach(together.product, error * together.lately, gain);
    approach(together.square, error * error, gain);
    const auto slots = static_cast<double>(slot - std::exchange(together.slot, slot));
    approach(together.lately, error, std::clamp(2.0 * slots / (kBands[band].middle() + slots), 0.05, 1.0));
  }

  /// The mean value, where the median is `level` and errors have had the size `mean_error`.
  [[nodiscard]] double mean_value(double level, double mean_error, Scale scale) const {
    if (scale == Scale::root && level == 0) return after_nil_;
    // A lean that chance could have made is none.
    const double doubt = 2 * mean_square_ / std::clamp(count_ / 2, 1.0, 2 / kGain);
    const double lean = mean_ * mean_ > doubt ? mean_ - doubt / mean_ : 0;
    if (scale == Scale::linear) return level + lean;
    // The mean of a square is the square of the mean, plus the variance.
    return from_scale(level, scale) + 2 * std::abs(level) * lean +
           std::max(mean_square_, std::min(mean_error * mean_error, level * level));
  }

  /// Gives a forecast of nil the chance and the size of what has come in its place.
  void describe_after_nil(Distribution& forecast) const {
    constexpr double kLogisticDeviation = 1.81;
    constexpr double kMostChance = 0.5;
    constexpr double kRateVariance = 0.05;
    if (chance_after_nil_ == 0) return;
    forecast.chance = std::min(chance_after_nil_, kMostChance);
    forecast.level = level_after_nil_ / chance_after_nil_;
    const double variance = after_nil_ / chance_after_nil_ - forecast.level * forecast.level;
    forecast.below = forecast.above = std::sqrt(std::max(variance, 0.0)) / kLogisticDeviation;
    forecast.bell = {0.5};
    forecast.novelty = 1;
    // All that rare events share is their rate, which is known only roughly.
    forecast.correlation = std::min(forecast.correlation, kRateVariance * forecast.chance + 1 / nil_count_);
  }

  /// The correlation of errors about `horizon` slots ahead.
  [[nodiscard]] double correlation(std::int64_t horizon) const {
    constexpr float kPriorCorrelation = 0.4F;
    constexpr float kTrialsToTrust = 3;
    double known = kPriorCorrelation;
    for (std::size_t band = 0; band <= band_of(horizon); ++band) {
      const Together& together = together_[band];
      if (together.square == 0) continue;
      const double trials = together.count / static_cast<double>(kBands[band].count);
      known = std::lerp(known, std::clamp<double>(together.product / together.square, 0, 1),
                        trials / (trials + kTrialsToTrust));
    }
    return known;
  }

 private:
  static constexpr double kGain = 0.004;

  struct Together {
    float lately;
    float product;
    float square;
    float count;
    std::int64_t slot;  // Of the last probe.
    FRESHET_FIELDS(Together, lately, product, square, count, slot)
  };

  double mean_;
  double mean_square_;
  double count_;
  double after_nil_;  // These three are means: of the value, its level, and whether there was any.
  double level_after_nil_;
  double chance_after_nil_;
  double nil_count_;
  std::array<Together, kBands.size()> together_;

  FRESHET_LAYOUT(ErrorShape, 0, 177998, mean_, mean_square_, count_, after_nil_, level_after_nil_,
                 chance_after_nil_, nil_count_, together_)
};

}  // namespace freshet::traffic
