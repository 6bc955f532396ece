#include "online_models/traffic/automatic/trend_bank.hpp"

#include <Eigen/Core>

#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {
namespace {

using PerSetting = Floats<TrendBank::kSettings>;

enum State : std::uint8_t { kHeight, kSlope, kDrift, kFirstOfSeason };
constexpr float kDamping = 0.98F;
/// Added before the logarithm, as a share of the first level.
constexpr double kLogFloor = 0.1;
/// The likelihood is taken over the last values, for a series that changes its ways, and over many, which it
/// takes to tell steady kinds of growth apart.
constexpr int kMemories = 2;
constexpr std::array<float, kMemories> kKept{0.93F, 0.9985F};
constexpr std::array<float, kMemories> kPowers{0.5F, 0.06F};
// Variances, on the scale of `level_noise`. The drift's noise is a share of its prior.
constexpr float kUnknownLevel = 1000;
constexpr float kSeasonPrior = 6;
constexpr float kSeasonNoise = 0.005F;
constexpr float kDriftNoise = 8e-5F;
constexpr std::uint32_t kLongestSeason = 12;

/// Every pairing of four kinds of level with four kinds of trend.
PerSetting by_level(float a, float b, float c, float d) { return Floats<4>{a, b, c, d}.replicate<4, 1>(); }
PerSetting by_trend(float a, float b, float c, float d) {
  return (PerSetting() << a, a, a, a, b, b, b, b, c, c, c, c, d, d, d, d).finished();
}

/// Variances, in which the level's steps and the noise on top of it add up to 1.
PerSetting level_noise() {
  PerSetting noise = by_level(0.03F, 0.15F, 0.4F, 0.99F);
  // The steadiest level with a drift is all but a straight line.
  noise[4] = 0.001F;
  return noise;
}
PerSetting slope_noise() { return by_trend(0, 0, 0.002F, 0.1F); }
PerSetting drift_prior() { return by_trend(0, 0.05F, 0.02F, 0.02F); }

}  // namespace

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

std::size_t TrendBank::restart(const Seasons& seasons, Step step, Scale scale) {
  *this = {};
  is_linear_ = scale == Scale::linear ? 1 : 0;
  const double season = std::round(seasons.shorter);
  if (season <= kLongestSeason && std::abs(season - seasons.shorter) < 1e-3)
    season_ = static_cast<std::uint32_t>(season);
  weighing_interval_ = step.ms < kDayMs ? 16 : 1;
  return floats();
}

std::size_t TrendBank::floats() const {
  return Filters<float>::floats(kFirstOfSeason, transforms()) +
         (season_ > 0 ? Filters<float>::floats(kFirstOfSeason + season_, transforms()) : 0);
}

template <class Float>
TrendBank::Filters<Float> TrendBank::filters(int set, std::span<Float> state) const {
  if (set == 0) return {state.data(), kFirstOfSeason};
  return {&state[Filters<float>::floats(kFirstOfSeason, transforms())],
          static_cast<int>(kFirstOfSeason + season_)};
}

/// Each is 0 at the first level.
double TrendBank::transformed(int transform, double level) const {
  if (transform == kLevel) return level - origin_;
  if (transform == kValue) return level * std::abs(level) - origin_ * std::abs(origin_);
  return std::log((std::max(level, 0.0) + kLogFloor * unit_) / (std::max(origin_, 0.0) + kLogFloor * unit_));
}

double TrendBank::level_of(int transform, double transformed) const {
  if (transform == kLevel) return origin_ + transformed;
  if (transform == kValue) return to_scale(transformed + origin_ * std::abs(origin_), Scale::root);
  return (std::max(origin_, 0.0) + kLogFloor * unit_) * std::exp(std::min(transformed, 80.0)) -
         kLogFloor * unit_;
}

void TrendBank::observe(Position position, double level, bool corrects, std::span<float> state) {
  // A longer gap leaves the filters as unsure as they need to be.
  constexpr std::int64_t kLongestGap = 32;
  constexpr float kZerosGain = 0.1F;
  constexpr float kReturnsGain = 0.3F;
  if (count_ == (corrects ? 1 : 0)) {
    origin_ = level_ = level;
    unit_ = level > 0 ? level : 1;
  }
  const int phase = season_ > 0 ? static_cast<int>(position.wall_slot % season_) : 0;
  for (int set = 0; set < sets() && !corrects; ++set) {
    const Filters all = filters(set, state);
    count_ == 0 ? all.begin() : all.absorb(transforms());
    for (std::int64_t gap = count_ == 0 ? 0 : std::min(position.slot - slot_, kLongestGap); gap > 0; --gap)
      all.advance(transforms());
    all.expect(phase);
    const PerSetting log_spread = count_ > 0 ? PerSetting(-all.precision().log()) : PerSetting::Zero();
    for (int memory = 0; memory < kMemories; ++memory) {
      all.log_spread(memory) = kKept[memory] * all.log_spread(memory) + log_spread;
      for (int transform = 0; transform < transforms(); ++transform)
        all.loss_before(transform, memory) = kKept[memory] * all.loss(transform, memory);
    }
  }
  if (!corrects) {
    ++count_;
    slot_ = position.slot;
    wall_slot_ = position.wall_slot;
    before_newest_ = now_;
    previous_level_ = level_;
  }
  level_ = level;
  now_ = before_newest_;
  approach(now_.zeros, level == 0 ? 1 : 0, settling_gain(count_, kZerosGain));
  if (count_ > 1 && previous_level_ != 0) approach(now_.returns, level == 0 ? 1 : 0, kReturnsGain);
  if (count_ > 1 && level < previous_level_) now_.has_fallen = 1;

  // Errors are compared as errors of the level.
  const auto height = static_cast<float>(std::abs(level));
  for (int transform = 0; transform < transforms(); ++transform) {
    const auto outcome = static_cast<float>(transformed(transform, level));
    for (int set = 0; set < sets(); ++set) {
      const Filters all = filters(set, state);
      all.error(transform) = outcome - all.prior(transform, kHeight);
      if (all.has_season()) all.error(transform) -= all.prior(transform, kFirstOfSeason + phase);
      const PerSetting error = all.error(transform);
      PerSetting size = error.abs();
      if (transform == kValue) size /= height + (height * height - error).abs().sqrt() + kTiny;
      // Close to 1 − exp(−error).
      if (transform == kLogarithm)
        size *= (height + static_cast<float>(kLogFloor * unit_)) * (1 - error.min(0.0F)) /
                (1 + error.max(0.0F) / 2);
      size = size * all.precision() + kTiny;
      for (int memory = 0; memory < kMemories; ++memory)
        all.loss(transform, memory) = all.loss_before(transform, memory) + size;
    }
  }
  if (count_ < 100 || static_cast<std::uint64_t>(count_) % weighing_interval_ == 0) weigh(state);
}

void TrendBank::move_by(double leap, std::span<float> state) {
  for (int transform = 0; transform < transforms(); ++transform) {
    const auto distance =
        static_cast<float>(transformed(transform, level_ + leap) - transformed(transform, level_));
    for (int set = 0; set < sets(); ++set) filters(set, state).prior(transform, kHeight) += distance;
  }
  level_ += leap;
}

/// By a power of their likelihood under Laplace noise, as no filter is the truth.
void TrendBank::weigh(std::span<float> state) const {
  std::array<float, kMemories> values{};
  for (int memory = 0; memory < kMemories; ++memory)
    values[memory] = static_cast<float>((1 - std::pow(kKept[memory], count_ - 1)) / (1 - kKept[memory]));
  // What is likely before any value: a steady drift, and growth in proportion.
  const PerSetting log_prior = by_level(0, -0.8F, -0.9F, -1) + by_trend(0, 2.2F, -0.5F, -0.6F);
  const std::array<float, kTransforms> transform_prior{0, -0.5F, 1.2F};
  const auto each = [&](auto visit) {
    for (int set = 0; set < sets(); ++set) {
      for (int transform = 0; transform < transforms(); ++transform) visit(filters(set, state), transform);
    }
  };
  float best = -std::numeric_limits<float>::infinity();
  each([&](const Filters<float>& all, int transform) {
    all.weight(transform) = log_prior + transform_prior[transform];
    for (int memory = 0; memory < kMemories; ++memory)
      all.weight(transform) -=
          kPowers[memory] *
          (values[memory] * all.loss(transform, memory).min(1e35F).log() + all.log_spread(memory));
    best = std::max(best, all.weight(transform).maxCoeff());
  });
  float sum = 0;
  each([&](const Filters<float>& all, int transform) {
    constexpr float kLeastLogWeight = -20;
    const PerSetting relative = all.weight(transform) - best;
    all.weight(transform) = (relative > kLeastLogWeight).select(relative.max(kLeastLogWeight).exp(), 0);
    sum += all.weight(transform).sum();
  });
  each([&](const Filters<float>& all, int transform) { all.weight(transform) /= sum; });
}

double TrendBank::forecast(Position target, std::span<const float> state) const {
  // With this much more weight than they have, the filters without a season speak for all.
  constexpr float kPlainEnough = 2.5F;
  // Zeros count as far as the series keeps returning to them.
  constexpr float kZerosPerReturn = 2.5F;
  constexpr float kLeastZeros = 0.15F;
  constexpr float kZerosRange = 0.3F;
  const auto ahead = static_cast<float>(std::max<std::int64_t>(target.slot - slot_, 1));
  const float slopes =
      ahead == 1 ? kDamping : kDamping * (1 - std::pow(kDamping, std::min(ahead, 200.0F))) / (1 - kDamping);
  // A trend is carried on for at most twice as long as it has been seen.
  const float times_seen = ahead / (2 * static_cast<float>(count_));
  const float drifts = ahead / std::sqrt(1 + times_seen * times_seen);
  const int phase =
      season_ > 0 ? static_cast<int>((only_rises() ? wall_slot_ + 1 : target.wall_slot) % season_) : 0;
  double level = 0;
  double total = 0;
  float plain_weight = 0;
  for (int transform = 0; transform < transforms(); ++transform) {
    PerSetting sums = PerSetting::Zero();
    PerSetting weights = PerSetting::Zero();
    for (int set = 0; set < sets(); ++set) {
      const Filters all = filters(set, state);
      PerSetting slope = all.posterior(transform, kSlope);
      PerSetting drift = all.posterior(transform, kDrift);
      if (only_rises()) {
        const PerSetting rate = (slope + drift).max(0.0F);
        drift = drift.max(0.0F).min(rate);
        slope = rate - drift;
      }
      PerSetting forecasts = all.posterior(transform, kHeight) + slopes * slope + drifts * drift;
      if (all.has_season()) forecasts += all.posterior(transform, kFirstOfSeason + phase);
      sums += all.weight(transform) * forecasts;
      weights += all.weight(transform);
      if (set == 0 && now_.zeros > 0.1F) plain_weight += all.weight(transform).sum();
    }
    const float weight = weights.sum();
    if (weight < 1e-3F) continue;
    // No transform may run away from the level's own.
    const double own = level_of(transform, sums.sum() / weight);
    const double most = 4 * std::abs(level_) + (total > 0 ? 2 * std::abs(level / total) : 0) + unit_;
    level += weight * ((transform == kLogarithm                          ? std::min(own, most)
                        : is_linear_ == 0 && origin_ >= 0 && level_ >= 0 ? std::max(own, 0.0)
                                                                         : own) -
                       level_);
    total += weight;
  }
  const double mean = level_ + level / total;
  // Where most values are nil, so is the median.
  return mean * (1 - std::min(kPlainEnough * plain_weight, 1.0F) *
                         std::clamp((std::min(now_.zeros, kZerosPerReturn * now_.returns) - kLeastZeros) /
                                        kZerosRange,
                                    0.0F, 1.0F));
}

}  // namespace freshet::traffic
