#include "online_models/traffic/automatic/trend_bank.hpp"

#include "online_models/traffic/automatic/trend_filters.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {
namespace {

/// Added before the logarithm, as a share of the first level.
constexpr double kLogFloor = 0.1;
/// The likelihood is taken over the last values, for a series that changes its ways, and over many, which it
/// takes to tell steady kinds of growth apart.
constexpr int kMemories = 2;
constexpr std::array<float, kMemories> kKept{0.93F, 0.9985F};
constexpr std::array<float, kMemories> kPowers{0.5F, 0.06F};
constexpr std::uint32_t kLongestSeason = 12;

}  // namespace

std::size_t TrendBank::restart(const Seasons& seasons, Step step, Scale scale) {
  *this = {};
  is_linear_ = scale == Scale::linear ? 1 : 0;
  const double season = std::round(seasons.shorter);
  if (season <= kLongestSeason && std::abs(season - seasons.shorter) < 1e-3)
    season_ = static_cast<std::uint16_t>(season);
  rate_gain_ = static_cast<float>(1 / (2 * std::max(seasons.shorter, 7.0)));
  weighing_interval_ = step.ms < kDayMs ? 16 : 1;
  return floats();
}

std::size_t TrendBank::floats() const {
  return Filters<float>::floats(kFirstOfSeason, stored_transforms()) +
         (season_ > 0 ? Filters<float>::floats(kFirstOfSeason + season_, stored_transforms()) : 0);
}

template <class Float>
TrendBank::Filters<Float> TrendBank::filters(int set, std::span<Float> state) const {
  if (set == 0) return {state.data(), kFirstOfSeason};
  return {&state[Filters<float>::floats(kFirstOfSeason, stored_transforms())],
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
    gap_ = static_cast<float>(std::max<std::int64_t>(position.slot - slot_, 1));
    slot_ = position.slot;
    wall_slot_ = position.wall_slot;
    before_newest_ = now_;
    previous_level_ = level_;
  }
  level_ = level;
  learn_habits(level);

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

void TrendBank::learn_habits(double level) {
  constexpr float kZerosGain = 0.1F;
  constexpr float kReturnsGain = 0.3F;
  constexpr float kTimesAsLasting = 8;
  constexpr double kMostRise = 1e30;
  now_ = before_newest_;
  approach(now_.zeros, level == 0 ? 1 : 0, settling_gain(count_, kZerosGain));
  approach(now_.mean, level, 1 / count_);
  if (count_ == 1) return;
  if (previous_level_ != 0) approach(now_.returns, level == 0 ? 1 : 0, kReturnsGain);
  if (level < previous_level_) now_.has_fallen = 1;
  if (now_.has_fallen != 0) return;
  const double rise =
      std::min((from_scale(level, scale()) - from_scale(previous_level_, scale())) / gap_, kMostRise);
  approach(now_.rate, rise, settling_gain(count_ - 1, rate_gain_));
  approach(now_.lasting_rate, rise, settling_gain(count_ - 1, rate_gain_ / kTimesAsLasting));
}

void TrendBank::narrow(std::span<float> state) {
  if (is_narrow_ != 0 || now_.has_fallen == 0) return;
  is_narrow_ = 1;
  weigh(state);
}

void TrendBank::move_by(double leap, std::span<float> state) {
  for (int transform = 0; transform < transforms(); ++transform) {
    const auto distance =
        static_cast<float>(transformed(transform, level_ + leap) - transformed(transform, level_));
    for (int set = 0; set < sets(); ++set) filters(set, state).prior(transform, kHeight) += distance;
  }
  level_ += leap;
  now_.mean += leap;
  before_newest_.mean += leap;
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
  // A filter's drift is that of its last few hundred values. Beyond that, it may be no steeper than all were.
  constexpr float kDriftMemory = 200;
  const float far_drifts = std::max(drifts - kDriftMemory, 0.0F);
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
      if (far_drifts > 0) {
        const PerSetting overall =
            (all.posterior(transform, kHeight) - static_cast<float>(transformed(transform, now_.mean))) *
            static_cast<float>(2 / count_);
        forecasts += far_drifts * (drift.min(overall.max(0.0F)).max(overall.min(0.0F)) - drift);
      }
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
  if (only_rises()) return with_steady_rise(mean, ahead);
  // Where most values are nil, so is the median.
  return mean * (1 - std::min(kPlainEnough * plain_weight, 1.0F) *
                         std::clamp((std::min(now_.zeros, kZerosPerReturn * now_.returns) - kLeastZeros) /
                                        kZerosRange,
                                    0.0F, 1.0F));
}

/// The filters take a running total's rate for a slope, which fades. One that has long held goes on.
double TrendBank::with_steady_rise(double level, float ahead) const {
  constexpr float kSteadyWithin = 0.25F;
  constexpr float kShareOfMemory = 0.125F;
  const float change =
      std::abs(now_.rate - now_.lasting_rate) / (std::max(now_.rate, now_.lasting_rate) + kTiny);
  const float share = std::clamp(2 - change / kSteadyWithin, 0.0F, 1.0F) * (ahead - 1) /
                      (ahead - 1 + kShareOfMemory / rate_gain_);
  return to_scale(
      std::lerp(from_scale(level, scale()), from_scale(level_, scale()) + ahead * now_.rate, share), scale());
}

}  // namespace freshet::traffic
