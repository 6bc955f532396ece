#include "online_models/traffic/normal/normal.hpp"

#include <bit>

namespace freshet::traffic {
namespace {

using PerCandidateFloats = Floats<Normal::kCandidates>;

/// Saturday or Sunday, somewhere on earth.
bool may_be_weekend(std::int64_t ts_ms) {
  constexpr std::int64_t kFirstFridayNoonMs = 36 * kHourMs;
  const std::int64_t since = ts_ms - kFirstFridayNoonMs;
  return since - floor_divide(since, kWeekMs) * kWeekMs < 3 * kDayMs;
}

void approach_all(Normal::PerCandidate& means, const PerCandidateFloats& targets, double gain) {
  as_floats(means) += static_cast<float>(gain) * (targets - as_floats(means));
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

PerCandidateFloats Normal::sizes_of(const PerCandidate& profiles) const {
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

void Normal::begin(double level) {
  origin_ = level;
  as_floats(sizes_) = as_floats(lasting_sizes_) = sizes_of({});
  weights_[kFlat] = 1;
}

void Normal::learn(std::int64_t wall_slot, const Expectation& expected, const Lesson& lesson,
                   std::span<ProfileBin> bins) {
  constexpr float kMostErrors = 30;
  if (count_ == 0) begin(lesson.level);
  learn_profiles(wall_slot, expected, lesson, bins);
  const auto misses_of = [&](double level) -> PerCandidateFloats {
    return (static_cast<float>(level - origin_) - as_floats(expected.forecasts)).abs() + kTiny;
  };
  if (lesson.incident_slots > 0) {
    // A profile that foresaw what the blend did not has been underrated.
    constexpr double kForeseenWithin = 0.3;
    const PerCandidateFloats misses = misses_of(lesson.level);
    if (lesson.odd_side != 0 && misses.segment<4>(kDay).minCoeff() <=
                                    kForeseenWithin * std::abs(lesson.level - expected.outline.level))
      learn_errors(misses);
    return;
  }
  newest_ = static_cast<float>(lesson.believed - origin_);
  if (count_++ == 0) return;
  if (settling_slots_ > 0) --settling_slots_;
  if (unsure_slots_ > 0) --unsure_slots_;

  // A profile that has come round for the first time is judged afresh.
  if ((~expected.unknown & ~tried_ & (1U << kHour | 1U << kDay)) != 0)
    trials_ = fits(kFlat) ? 0 : std::min(trials_, profiles_[kOfDay].length() / 2);
  tried_ |= ~expected.unknown;
  learn_levels(expected);
  PerCandidateFloats misses = misses_of(lesson.believed);
  if (trials_ > 30) misses = misses.min(kMostErrors * (as_floats(errors_) + misses.minCoeff()));
  approach_all(recent_errors_, misses, settling_gain(count_, gain_));
  learn_errors(misses);
  if (hour_slots_ > 0 && expected.uncharted == 0 && !fits(kFlat) && count_ > 2 * profiles_[kOfDay].length())
    follow_clocks();
}

void Normal::learn_profiles(std::int64_t wall_slot, const Expectation& expected, const Lesson& lesson,
                            std::span<ProfileBin> bins) {
  const auto believed = static_cast<float>(lesson.believed - origin_);
  if (profiles_[kOfHour].bins() > 0)
    profiles_[kOfHour].learn(wall_slot, {believed, lesson.odd_side, 0}, bins);

  const bool uncharted = expected.uncharted != 0;
  // With nothing to go by, all is learned as it comes, but a lone spike.
  const bool is_cut_back = lesson.level > lesson.believed;
  if (std::exchange(was_cut_back_, is_cut_back ? 1 : 0) == 0 && is_cut_back && uncharted) return;
  Profile::Visit visit{
      uncharted || lesson.odd_side != 0 ? static_cast<float>(lesson.level - origin_) : believed,
      uncharted && (lesson.silent == 0 || (expected.unknown >> kDay & 1) == 0) ? 0 : lesson.odd_side, 0};
  // What only a change of clocks explains would be learned at the wrong time.
  const PerCandidateFloats misses = (visit.level - as_floats(expected.forecasts)).abs();
  if (visit.odd_side == 0 && !uncharted &&
      misses.segment<4>(kDay).minCoeff() > 5 * errors_[kFineWeek] + 3 * misses.tail<2>().minCoeff())
    return;

  for (std::size_t i = kOfDay; i < kProfiles; ++i) {
    if (profiles_[i].bins() == 0) continue;
    // One long incident is no recurrence. Silence must recur more often, unless it does so week after week.
    visit.times_to_adopt = 2 * lesson.incident_slots > profiles_[i].length() ? 0
                           : lesson.silent != 0 && i != kOfWeek              ? 3
                                                                             : 2;
    const float leap = profiles_[i].learn(wall_slot + shift_slots_, visit, bins);
    if (leap == 0 || i != kOfDay || has_weekends_ == 0) continue;
    // What has become usual at this time of day is so on every day of the week.
    const auto week = profiles_[kOfWeek].own(bins);
    for (std::size_t place = profiles_[i].place(); place < week.size(); place += profiles_[i].bins())
      week[place].level += leap;
  }
}

void Normal::learn_levels(const Expectation& expected) {
  constexpr double kTrialsToDoubt = 10;
  constexpr float kMostErrors = 4;
  constexpr float kTimesAsQuick = 6;
  const bool uncharted = expected.uncharted != 0;
  PerCandidateFloats misses = newest_ - as_floats(expected.forecasts);
  if (!uncharted && trials_ >= kTrialsToDoubt) {
    const PerCandidateFloats most = kMostErrors * as_floats(errors_);
    misses = misses.min(most).max(-most);
  }
  PerCandidateFloats departures =
      as_floats(expected.forecasts) - as_floats(expected.profiles) + misses + kTiny;
  for (std::uint32_t left = expected.unknown; left != 0; left &= left - 1)
    departures[std::countr_zero(left)] = departures_[std::countr_zero(left)];
  const PerCandidateFloats sizes = sizes_of(expected.profiles);
  const double gain = settling_gain(count_, uncharted ? std::min(0.5F, kTimesAsQuick * gain_) : gain_);
  const double lasting_gain = uncharted ? gain : settling_gain(count_, lasting_gain_);
  approach_all(departures_, departures, gain);
  approach_all(sizes_, sizes, gain);
  approach_all(lasting_departures_, departures, lasting_gain);
  approach_all(lasting_sizes_, sizes, lasting_gain);
  approach(mean_, newest_, settling_gain(count_, error_gain_ / 4));
}

void Normal::learn_errors(const PerCandidateFloats& misses) {
  // Lower ratios weigh nothing, and their powers would be slow denormals.
  constexpr float kLeastFit = 0.1F;
  constexpr float kFlatIsWorse = 1.25F;
  constexpr float kHandicap = 1.6F;
  constexpr float kFitsFrom = 0.8F;
  constexpr float kShiftFitsWithin = 1.4F;
  approach_all(errors_, misses, settling_gain((++trials_ + 1) / 2, error_gain_));
  PerCandidateFloats errors = as_floats(errors_) + kTiny;
  // Where the hour fits, a day that has yet to be tried does not inherit its credit.
  if ((tried_ >> kDay & 1) == 0 && errors[kFlat] > kFlatIsWorse * errors[kHour]) {
    as_floats(errors_).segment<4>(kDay) = errors.segment<4>(kDay) = kHandicap * errors[kHour];
  }
  const PerCandidateFloats fit = (errors.head<kEarlier>().minCoeff() / errors).max(kLeastFit).min(1.0F);
  PerCandidateFloats weights = fit.square().square().square().square();
  weights.tail<2>() = 0;
  as_floats(weights_) = weights / weights.sum();
  fitting_ = 0;
  for (int i = 0; i < kEarlier; ++i) fitting_ |= fit[i] > kFitsFrom ? 1U << i : 0;
  const float lately = (as_floats(recent_errors_) * as_floats(weights_)).sum();
  for (const Candidate shifted : {kEarlier, kLater})
    fitting_ |= recent_errors_[shifted] < kShiftFitsWithin * lately ? 1U << shifted : 0;
}

/// Moves by an hour once that has explained the last hours, and nothing else has.
void Normal::follow_clocks() {
  constexpr float kSuggestive = 0.8F;
  constexpr float kUnmovedIsWorse = 1.5F;
  constexpr float kMovedIsBetter = 0.65F;
  constexpr float kMovedIsUsual = 2;
  const Candidate better = recent_errors_[kEarlier] < recent_errors_[kLater] ? kEarlier : kLater;
  const int side = better == kEarlier ? 1 : -1;
  const float unmoved = as_floats(recent_errors_).segment<4>(kDay).minCoeff();
  const float usual = as_floats(errors_).minCoeff();
  if (recent_errors_[better] < kSuggestive * unmoved) unsure_slots_ = 5 * hour_slots_;
  // A zone has two offsets, so a second move the same way is something else.
  if (side * shift_slots_ > 0 || unmoved < kUnmovedIsWorse * usual ||
      recent_errors_[better] > std::min(kMovedIsBetter * unmoved, kMovedIsUsual * usual))
    return;
  shift_slots_ += side * hour_slots_;
  for (Profile& profile : profiles_) profile.interrupt();
  const PerCandidateFloats lasting = as_floats(lasting_departures_) / as_floats(lasting_sizes_).max(kTiny);
  for (const Candidate moved : {kDay, kFineDay, kWeek, kFineWeek}) {
    departures_[moved] = departures_[better] + (lasting[moved] - lasting[kWeek]) * sizes_[better];
    sizes_[moved] = sizes_[better];
    lasting_departures_[moved] = departures_[moved] / std::max(sizes_[moved], kTiny) * lasting_sizes_[moved];
    recent_errors_[moved] = recent_errors_[better];
  }
  recent_errors_[kEarlier] = recent_errors_[kLater] = unmoved;
}

void Normal::disown(double share) {
  approach_all(departures_,
               as_floats(sizes_) / as_floats(lasting_sizes_).max(kTiny) * as_floats(lasting_departures_),
               share);
}

void Normal::accept(double level, double expected, std::span<ProfileBin> bins) {
  // The shape is kept, however faint, for when the series comes back.
  constexpr double kLeastFactor = 0.02;
  constexpr double kMostFactor = 1000;
  // A rise at a time that is usually quiet is no multiple of the busy times.
  constexpr double kLeastShareOfMean = 0.7;
  const double base = level > expected ? std::max(expected, kLeastShareOfMean * (origin_ + mean_)) : expected;
  const bool scales = is_linear_ == 0 && level - expected < kMostFactor * base && base > 0;
  const double factor = scales ? std::max(1 + (level - expected) / base, kLeastFactor) : 1;
  // Floats stay measured from the origin, which moves along.
  origin_ = scales ? factor * origin_ : origin_ + level - expected;
  const auto scale = static_cast<float>(factor);
  for (ProfileBin& bin : bins) bin = {scale * bin.level, bin.visits, 0, 0};
  for (Profile& profile : profiles_) profile.interrupt();
  for (PerCandidate* scaled :
       {&departures_, &sizes_, &lasting_departures_, &lasting_sizes_, &errors_, &recent_errors_})
    as_floats(*scaled) *= scale;
  mean_ *= scale;
}

void Normal::settle(double level) {
  constexpr float kSpansToSettle = 3;
  newest_ = static_cast<float>(level - origin_);
  settling_slots_ = static_cast<std::int32_t>(kSpansToSettle / gain_);
}

}  // namespace freshet::traffic
