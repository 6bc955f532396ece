#pragma once

#include "online_models/traffic/automatic/trend_bank.hpp"

namespace freshet::traffic {

using PerSetting = Floats<TrendBank::kSettings>;

enum State : std::uint8_t { kHeight, kSlope, kDrift, kFirstOfSeason };
constexpr float kDamping = 0.98F;
// Variances, on the scale of `level_noise`. The drift's noise is a share of its prior.
constexpr float kUnknownLevel = 1000;
constexpr float kSeasonPrior = 6;
constexpr float kSeasonNoise = 0.005F;
constexpr float kDriftNoise = 8e-5F;

/// Every pairing of four kinds of level with four kinds of trend.
inline PerSetting by_level(float a, float b, float c, float d) {
  return Floats<4>{a, b, c, d}.replicate<4, 1>();
}
inline PerSetting by_trend(float a, float b, float c, float d) {
  return (PerSetting() << a, a, a, a, b, b, b, b, c, c, c, c, d, d, d, d).finished();
}

/// Variances, in which the level's steps and the noise on top of it add up to 1.
inline PerSetting level_noise() {
  PerSetting noise = by_level(0.03F, 0.15F, 0.4F, 0.99F);
  // The steadiest level with a drift is all but a straight line.
  noise[4] = 0.001F;
  return noise;
}
inline PerSetting slope_noise() { return by_trend(0, 0, 0.002F, 0.1F); }
inline PerSetting drift_prior() { return by_trend(0, 0.05F, 0.02F, 0.02F); }

/// One set of filters in a series' floats. Their covariances do not depend on the values, so the transforms
/// share them. The states are kept as they were before the newest value, so that it can be corrected.
template <class Float>
class TrendBank::Filters {
 public:
  using Row = Eigen::Map<std::conditional_t<std::is_const_v<Float>, const PerSetting, PerSetting>>;
  static constexpr int kOwnRows = 6;

  static constexpr std::size_t floats(std::size_t states, std::size_t transforms) {
    return kSettings * (states * (states + 1) / 2 + states + 3 + transforms * (states + kOwnRows));
  }

  Filters(Float* floats, int states)
      : floats_(floats), states_(states), shared_rows_(states * (states + 1) / 2 + states + 3) {}

  [[nodiscard]] Row covariance(int i, int j) const {
    return i < j ? row(j * (j + 1) / 2 + i) : row(i * (i + 1) / 2 + j);
  }
  [[nodiscard]] Row gain(int state) const { return row(shared_rows_ - 3 - states_ + state); }
  /// One over the newest error's expected size, and the running sum of that size's logarithm.
  [[nodiscard]] Row precision() const { return row(shared_rows_ - 3); }
  [[nodiscard]] Row log_spread(int memory) const { return row(shared_rows_ - 2 + memory); }

  [[nodiscard]] Row prior(int transform, int state) const { return own(transform, kOwnRows + state); }
  [[nodiscard]] Row error(int transform) const { return own(transform, 0); }
  [[nodiscard]] Row loss(int transform, int memory) const { return own(transform, 2 + memory); }
  [[nodiscard]] Row loss_before(int transform, int memory) const { return own(transform, 4 + memory); }
  [[nodiscard]] Row weight(int transform) const { return own(transform, 1); }
  [[nodiscard]] auto posterior(int transform, int state) const {
    return prior(transform, state) + gain(state) * error(transform);
  }
  [[nodiscard]] bool has_season() const { return states_ > kFirstOfSeason; }

  void begin() const {
    covariance(kHeight, kHeight) = kUnknownLevel;
    covariance(kSlope, kSlope) = slope_noise() / (1 - kDamping * kDamping);
    covariance(kDrift, kDrift) = drift_prior();
    for (int i = kFirstOfSeason; i < states_; ++i) covariance(i, i) = kSeasonPrior;
  }

  void absorb(int transforms) const {
    for (int transform = 0; transform < transforms; ++transform) {
      for (int i = 0; i < states_; ++i) prior(transform, i) = posterior(transform, i);
    }
  }

  /// Moves on by a slot.
  void advance(int transforms) const {
    for (int transform = 0; transform < transforms; ++transform) {
      prior(transform, kSlope) = kDamping * prior(transform, kSlope) + kTiny;
      prior(transform, kHeight) += prior(transform, kSlope) + prior(transform, kDrift);
    }
    for (int i = 0; i < states_; ++i) covariance(kSlope, i) *= i == kSlope ? kDamping * kDamping : kDamping;
    covariance(kHeight, kHeight) +=
        covariance(kSlope, kSlope) + covariance(kDrift, kDrift) + level_noise() +
        2 * (covariance(kHeight, kSlope) + covariance(kHeight, kDrift) + covariance(kSlope, kDrift));
    for (int i = kSlope; i < states_; ++i)
      covariance(kHeight, i) += covariance(kSlope, i) + covariance(kDrift, i) + 1e-12F;
    covariance(kSlope, kSlope) += slope_noise();
    covariance(kDrift, kDrift) += kDriftNoise * drift_prior() * (level_noise() * 30).min(1.0F);
    for (int i = kFirstOfSeason; i < states_; ++i) covariance(i, i) += kSeasonNoise;
  }

  /// Works out the gains for a value at `phase` of the season.
  void expect(int phase) const {
    for (int i = 0; i < states_; ++i) gain(i) = covariance(i, kHeight);
    for (int i = 0; has_season() && i < states_; ++i) gain(i) += covariance(i, kFirstOfSeason + phase);
    PerSetting variance = gain(kHeight) + (1 - level_noise());
    if (has_season()) variance += gain(kFirstOfSeason + phase);
    const PerSetting inverse = variance.max(0.1F).inverse();
    for (int i = states_ - 1; i >= 0; --i) {
      const PerSetting scaled = gain(i) * inverse;
      for (int j = 0; j <= i; ++j) covariance(i, j) -= scaled * gain(j);
      gain(i) = scaled;
    }
    precision() = inverse.sqrt();
  }

 private:
  [[nodiscard]] Row row(int number) const { return Row(floats_ + std::ptrdiff_t{kSettings} * number); }
  [[nodiscard]] Row own(int transform, int number) const {
    return row(shared_rows_ + transform * (states_ + kOwnRows) + number);
  }

  Float* floats_;
  int states_;
  int shared_rows_;
};

}  // namespace freshet::traffic
