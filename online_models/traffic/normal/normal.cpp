#include "online_models/traffic/normal/normal.hpp"

#include <bit>

namespace freshet::traffic {
namespace {

/// Saturday or Sunday, somewhere on earth.
bool may_be_weekend(std::int64_t ts_ms) {
  constexpr std::int64_t kFirstFridayNoonMs = 36 * kHourMs;
  const std::int64_t since = ts_ms - kFirstFridayNoonMs;
  return since - floor_divide(since, kWeekMs) * kWeekMs < 3 * kDayMs;
}

}  // namespace

/// A candidate that has not seen a time has another stand in for it.
struct Normal::Readings {
  void set(Candidate candidate, Reading reading, Candidate otherwise) {
    profiles[candidate] = reading ? reading->level : profiles[otherwise];
    stand_ins[candidate] = reading ? candidate : stand_ins[otherwise];
    if (!reading) unknown |= 1U << candidate;
  }

  PerCandidate profiles{};
  std::array<Candidate, kCandidates> stand_ins{};
  std::uint32_t unknown = 0;
};

std::size_t Normal::restart(const Seasons& seasons, Step step, Scale scale, bool clocks_may_change) {
  constexpr float kMostGain = 0.08F;
  constexpr float kTimesAsLasting = 6;
  constexpr float kHourGain = 0.075F;
  constexpr float kWeekGain = 0.16F;
  constexpr float kDayGain = 0.1F;
  *this = {};
  is_linear_ = scale == Scale::linear ? 1 : 0;
  const auto step_in = [&](std::int64_t span_ms) {
    return static_cast<float>(step.ms) / static_cast<float>(span_ms);
  };
  // The level spans two hours, and the lasting level forty; but neither very few slots nor very many.
  gain_ = std::clamp(step_in(2 * kHourMs), 0.002F, kMostGain);
  lasting_gain_ = std::min(gain_ / kTimesAsLasting, step_in(40 * kHourMs));
  error_gain_ = static_cast<float>(1.5 / std::max({seasons.longer, 4 * seasons.shorter, 100.0}));

  const auto lay = [&](Profile& profile, double length, double most_bins, float gain) {
    if (length == 0) return;
    profile = {length, static_cast<std::uint32_t>(std::clamp(std::round(most_bins), 1.0, length)),
               static_cast<std::uint32_t>(bins()), gain};
  };
  // An hour by half minutes, a week by quarters of an hour, a year by weeks, and a day by minutes.
  lay(profiles_[kOfHour], seasons.hour, 120, kHourGain);
  lay(profiles_[kOfWeek], seasons.longer, step.ms >= kDayMs ? 52 : 672, kWeekGain);
  const double as_coarse =
      seasons.longer > 0 ? profiles_[kOfWeek].bins() * seasons.shorter / seasons.longer : 96;
  lay(profiles_[kOfDay], seasons.shorter, as_coarse, kDayGain);
  if (profiles_[kOfDay].bins() + 1 <= seasons.shorter)
    lay(profiles_[kOfFineDay], seasons.shorter, 1440, kDayGain);

  const bool has_days = std::llround(seasons.shorter * static_cast<double>(step.ms)) == kDayMs;
  has_weekends_ = has_days && std::llround(seasons.longer * static_cast<double>(step.ms)) == kWeekMs ? 1 : 0;
  if (clocks_may_change && has_days && step.ms <= kHourMs)
    hour_slots_ = static_cast<std::int32_t>(std::lround(1 / step_in(kHourMs)));
  return bins();
}

std::size_t Normal::bins() const {
  std::size_t sum = 0;
  for (const Profile& profile : profiles_) sum += profile.bins();
  return sum;
}

float Normal::seasonality() const {
  return 1 - (as_floats(errors_).head<kEarlier>().minCoeff() + kTiny) / (errors_[kFlat] + kTiny);
}

double Normal::size_at(double level) const {
  // Something can happen at a time when the series is usually nil, too.
  constexpr double kLeastShareOfMean = 0.05;
  constexpr double kLeastSize = 1e-15;
  return is_linear_ != 0 ? 1 : std::abs(level) + kLeastShareOfMean * std::abs(origin_ + mean_) + kLeastSize;
}

bool Normal::covers(double length) const {
  return std::ranges::any_of(profiles_, [&](const Profile& profile) {
    if (profile.bins() == 0 || count_ <= profile.length() || length * profile.bins() < 2 * profile.length())
      return false;
    const double times = profile.length() / length;
    // What the day and the week leave over has about their rhythm, but blurred.
    const double tolerance = &profile == &profiles_[kOfHour] ? 0.005 * times : 0.1;
    return times > 0.5 && std::abs(times - std::round(times)) < tolerance;
  });
}

Normal::PerCandidateFloats Normal::sizes_of(const PerCandidate& profiles) const {
  if (is_linear_ != 0) return PerCandidateFloats::Ones();
  return (as_floats(profiles) + static_cast<float>(origin_)).abs() + static_cast<float>(size_at(0));
}

/// Adds what the day shows within a coarse bin, as far as this day is as steep there: at the hour when
/// offices open, a Sunday is not.
Normal::Reading Normal::with_detail(Reading coarse, Reading day, Reading fine_day) const {
  if (!coarse || !day || !fine_day) return std::nullopt;
  constexpr float kMostRise = 1e6;
  const float noise = std::max(2 * errors_[kFineWeek] + kTiny,
                               std::max(std::abs(day->rise), std::abs(coarse->rise)) / kMostRise);
  const float own_rise = coarse->rise / noise;
  const float usual_rise = day->rise / noise;
  const float share = std::clamp((own_rise * usual_rise + 1) / (usual_rise * usual_rise + 1), 0.0F, 2.0F);
  return Profile::Reading{coarse->level + share * (fine_day->level - day->level), coarse->rise};
}

Normal::Readings Normal::read(std::int64_t slot, std::span<const ProfileBin> bins) const {
  const Reading day = profiles_[kOfDay].at(slot, bins);
  const Reading fine_day = profiles_[kOfFineDay].at(slot, bins);
  const Reading week = profiles_[kOfWeek].at(slot, bins);
  Readings readings;
  readings.profiles[kFlat] = mean_;
  readings.set(kHour, profiles_[kOfHour].at(slot, bins), kFlat);
  readings.set(kDay, day, kHour);
  readings.set(kFineDay, fine_day, kDay);
  readings.set(kWeek, week, kDay);
  readings.set(kFineWeek, with_detail(week, day, fine_day), week ? kWeek : kFineDay);
  return readings;
}

Normal::Outline Normal::outline_of(const Readings& readings, PerCandidate& forecasts,
                                   PerCandidate& lasting) const {
  constexpr float kLeastShareOfMean = 0.35F;
  const PerCandidateFloats sizes = sizes_of(readings.profiles);
  // Hours that are about nil say little of the level.
  const auto least_size =
      static_cast<float>(is_linear_ != 0 ? 1 : size_at(kLeastShareOfMean * (origin_ + mean_)));
  const auto at_level = [&](const PerCandidate& departures, const PerCandidate& mean_sizes) {
    const PerCandidateFloats own =
        as_floats(readings.profiles) + sizes / as_floats(mean_sizes).max(least_size) * as_floats(departures);
    return PerCandidateFloats(own(readings.stand_ins));
  };
  as_floats(forecasts) = at_level(departures_, sizes_);
  as_floats(lasting) = at_level(lasting_departures_, lasting_sizes_);
  return {origin_ + (as_floats(forecasts) * as_floats(weights_)).sum(),
          origin_ + (as_floats(lasting) * as_floats(weights_)).sum()};
}

Normal::Outline Normal::outline(std::int64_t wall_slot, std::span<const ProfileBin> bins) const {
  PerCandidate forecasts;
  PerCandidate lasting;
  return outline_of(read(wall_slot + shift_slots_, bins), forecasts, lasting);
}

Normal::Expectation Normal::expect(std::int64_t wall_slot, std::int64_t ts_ms,
                                   std::span<const ProfileBin> bins) const {
  constexpr float kLeewayOfSlope = 0.423F;
  constexpr float kLeewayOfEdge = 1.2F;
  const std::int64_t slot = wall_slot + shift_slots_;
  Readings readings = read(slot, bins);
  const bool day_known = (readings.unknown >> kDay & 1) == 0;
  const bool week_known = (readings.unknown >> kWeek & 1) == 0;
  const auto an_hour_off = [&](std::int64_t other) -> Reading {
    if (hour_slots_ == 0 || !day_known || fits(kFlat)) return std::nullopt;
    const Reading coarse = profiles_[week_known ? kOfWeek : kOfDay].at(other, bins);
    if (profiles_[kOfFineDay].bins() == 0 || weights_[kFineDay] + weights_[kFineWeek] < 0.6F) return coarse;
    return with_detail(coarse, profiles_[kOfDay].at(other, bins), profiles_[kOfFineDay].at(other, bins));
  };
  readings.set(kEarlier, an_hour_off(slot + hour_slots_), kFineWeek);
  readings.set(kLater, an_hour_off(slot - hour_slots_), kFineWeek);

  Expectation expected{};
  PerCandidate lasting;
  expected.outline = outline_of(readings, expected.forecasts, lasting);
  expected.profiles = readings.profiles;
  expected.unknown = readings.unknown;
  const bool first_weekend =
      has_weekends_ != 0 && day_known && !week_known && !fits(kFlat) && may_be_weekend(ts_ms);
  expected.uncharted =
      (profiles_[kOfDay].bins() > 0 && !day_known) || first_weekend || settling_slots_ > 0 ? 1 : 0;

  // A steep rise or fall may come a little early or late.
  const float steepness = day_known ? profiles_[week_known ? kOfWeek : kOfDay].steepness(slot, bins) : 0;
  const float leeway =
      std::max(kLeewayOfSlope * steepness, kLeewayOfEdge * steepness - 3 * errors_[kFineWeek]);
  float lowest = std::min(expected.forecasts[kWeek], expected.forecasts[kFineWeek]) - leeway;
  float highest = std::max(expected.forecasts[kWeek], expected.forecasts[kFineWeek]) + leeway;
  const auto allow = [&](float level) {
    lowest = std::min(lowest, level);
    highest = std::max(highest, level);
  };
  for (std::uint32_t left = fitting_; left != 0; left &= left - 1)
    allow(expected.forecasts[std::countr_zero(left)]);
  // With nothing to go by, only a sudden change is odd.
  if (expected.uncharted != 0) allow(newest_);
  if (first_weekend) {
    // It may begin at a stroke. On the square root, that is from a tenth to twice.
    const auto size = static_cast<float>(is_linear_ != 0 ? 10 * errors_[kFlat]
                                                         : std::abs(origin_ + expected.forecasts[kFineDay]));
    allow(expected.forecasts[kFineDay] - 0.68F * size);
    allow(expected.forecasts[kFineDay] + 0.45F * size);
  }
  const double by_week = expected.forecasts[kFineWeek] - lasting[kFineWeek];
  if (expected.uncharted == 0 && unsure_slots_ == 0)
    expected.drift = std::clamp(expected.outline.level - expected.outline.lasting, std::min(by_week, 0.0),
                                std::max(by_week, 0.0));
  expected.lowest = std::min(origin_ + lowest, expected.outline.level);
  expected.highest = std::max(origin_ + highest, expected.outline.level);
  return expected;
}

double Normal::seasonal_part(const Expectation& expected) const {
  double sum = origin_;
  for (const Candidate own : {kDay, kFineDay, kWeek, kFineWeek})
    sum += (expected.unknown >> kDay & 1) != 0 ? 0 : weights_[own] * (expected.profiles[own] - mean_);
  return sum;
}

}  // namespace freshet::traffic
