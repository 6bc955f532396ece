// How a Normal learns its profiles, its levels and which of them fit.

#include <bit>
#include <utility>

#include "online_models/traffic/normal/normal.hpp"

namespace freshet::traffic {
namespace {

void approach_all(Normal::PerCandidate& means, const Normal::PerCandidateFloats& targets, double gain) {
  as_floats(means) += static_cast<float>(gain) * (targets - as_floats(means));
}

}  // namespace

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
