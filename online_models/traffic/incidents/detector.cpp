#include "online_models/traffic/incidents/detector.hpp"

namespace freshet::traffic {
namespace {

using PerChannel = Evidence::PerChannel;
using Sign = Incident::Sign;

constexpr float kValuesToMeasure = 5;
constexpr float kValuesToArm = 30;
/// The log of the odds.
constexpr float kRecoveryToClose = 5.72F;
/// How many of its usual distances each channel must be out by. The last only bears out a novelty.
constexpr std::array<float, Evidence::kChannels> kLimits{6.77F, 8, 6.5F, 7, 9.47F, 7.15F, 6.9F, 1e9F};

int side_of(double departure) { return departure > 0 ? 1 : -1; }

/// In standard deviations: noise gets that far about once in some years, at any step.
float significance_needed(std::int64_t step_ms, float sensitivity) {
  constexpr float kAtOneMinute = 5.3F;
  constexpr float kLessPerLogStep = 0.2F;
  const float minutes = static_cast<float>(step_ms) / kMinuteMs;
  return (kAtOneMinute - kLessPerLogStep * std::log(std::clamp(minutes, 1 / 60.0F, 1440.0F))) /
         std::sqrt(std::sqrt(sensitivity));
}

}  // namespace

/// A slot against its normal.
struct Detector::Measured {
  [[nodiscard]] double unexplained() const { return seen.level - std::clamp(seen.level, lowest, highest); }
  [[nodiscard]] double ms_of(float slots) const { return slots * static_cast<double>(seen.step_ms); }
  [[nodiscard]] float score(double error) const {
    constexpr double kMostScore = 1e6;
    return static_cast<float>(std::clamp(error / unit, -kMostScore, kMostScore));
  }

  const Sighting& seen;
  const Expected& expected;
  double lowest;
  double highest;
  double unit;      // The mean error at this time of day.
  float one_count;  // In units. No count is odd for being a few off.
  Evidence::Scores scores;
};

Detector::Measured Detector::measure(const Sighting& seen, const Expected& expected) const {
  // A series that has been constant still gets no page for its fifth digit.
  constexpr double kLeastRelativeUnit = 2e-4;
  constexpr double kLeastUnit = 1e-20;
  constexpr float kLeastUnitPerCount = 0.116F;
  const double normal = std::abs(expected.level);
  const double one_count = !seen.is_count              ? 0
                           : seen.scale == Scale::root ? 1 / (std::sqrt(normal * normal + 1) + normal)
                                                       : 1;
  const double unit = std::max({noise_.mean_error() * noise_.factor(expected.hour),
                                kLeastRelativeUnit * normal + kLeastUnit, kLeastUnitPerCount * one_count});
  Measured slot{seen, expected, expected.lowest, expected.highest, unit, static_cast<float>(one_count / unit),
                {}};
  if (expected.excused != 0) {
    slot.lowest = slot.highest = seen.level;
  } else if (expected.is_named != 0 && seen.step_ms < kDayMs && !is_open()) {
    slot.lowest = std::min(slot.lowest, expected.level + newest_error_);
    slot.highest = std::max(slot.highest, expected.level + newest_error_);
  }
  const float plain = slot.score(seen.level - expected.level);
  slot.scores = {plain, slot.score(slot.unexplained()),
                 std::copysign(noise_.tail(plain).as_gaussian(std::abs(plain), slot.one_count), plain)};
  return slot;
}

Verdict Detector::judge(const Sighting& seen, const Expected& expected, const Settings& settings) {
  constexpr float kEdgesBelieved = 1.5F;
  constexpr float kLessForMark = 1.5F;
  if (!is_open()) reported_ = 0;
  const Measured slot = measure(seen, expected);
  const float plain = slot.scores.plain;
  const bool extreme = std::abs(plain) > std::max(slot.one_count, noise_.tail(plain).edge());
  noise_.note_extreme(extreme ? side_of(plain) : 0, !is_open() && expected.uncharted == 0);
  const float drift = slot.score(expected.drift);
  evidence_.add(slot.scores, std::abs(drift) > slot.one_count ? drift : 0);
  const Novelty::Reading novelty =
      expected.is_named != 0
          ? Novelty::Reading{}
          : novelty_.learn(seen.value, seen.value - seen.predicted,
                           (seen.level - seen.predicted_level) / noise_.factor(expected.hour));
  if (seen.level != newest_level_ && !is_open()) longest_run_ = std::max(longest_run_, run_);
  run_ = seen.level == newest_level_ ? run_ + 1 : 0;
  slots_ += 1;

  Verdict verdict{.expected = expected.level, .believed = seen.level};
  if (count_ >= kValuesToMeasure) {
    const double most = kEdgesBelieved * noise_.tail(plain).edge() * slot.unit;
    verdict.believed += std::clamp(slot.unexplained(), -most, most) - slot.unexplained();
  }
  if (const auto cause = trigger(slot, novelty, settings)) open(*cause, slot, verdict);
  if (is_open()) {
    follow(slot, settings, verdict);
  } else {
    // A lone spike that noise this heavy could make is worth a mark, but not a page.
    verdict.anomaly =
        extreme && count_ >= kValuesToArm && settings.watches(side_of(plain)) &&
        std::abs(slot.scores.gaussian) > significance_needed(seen.step_ms, 1) - kLessForMark &&
        std::abs(evidence_.departures()[Evidence::kNow]) > kLimits[Evidence::kNow] / settings.sensitivity &&
        evidence_.novelties()[Evidence::kNow] > 1;
    if (expected.is_named == 0) calibrate(slot, verdict);
  }
  newest_level_ = seen.level;
  newest_error_ = seen.level - expected.level;
  return verdict;
}

std::optional<Detector::Trigger> Detector::trigger(const Measured& slot, const Novelty::Reading& novelty,
                                                   const Settings& settings) {
  constexpr float kLeastSeasonality = 0.383F;
  // Without a season there is nothing to even out, and plain errors count too.
  constexpr float kUnevenShare = 1.17F;
  constexpr float kLeastExcess = 0.112F;
  constexpr float kLeastSurprise = 6.6F;
  constexpr float kStrongSeasonality = 0.75F;
  constexpr float kLeastDeparture = 5.5F;
  // Novelties come in runs, and a run is one page.
  constexpr float kSlotsBetweenRuns = 29.9F;
  const auto sensitivity = static_cast<float>(settings.sensitivity);
  const bool seasonal = slot.expected.seasonality >= kLeastSeasonality;
  const float surprise =
      sensitivity * std::max(novelty.even_surprise, seasonal ? 0 : kUnevenShare * novelty.surprise);
  // A strong season makes the normal as good a forecast as any, and it must be surprised too.
  const bool foreseen = slot.expected.seasonality >= kStrongSeasonality &&
                        sensitivity * evidence_.departures().abs().maxCoeff() < kLeastDeparture;
  const bool novel = sensitivity * novelty.excess > kLeastExcess && surprise > kLeastSurprise && !foreseen;
  const bool fresh = slots_since_novelty_ >= kSlotsBetweenRuns;
  slots_since_novelty_ = novel && (is_open() || !fresh) ? 0 : slots_since_novelty_ + 1;
  if (is_open() || count_ < kValuesToArm) return std::nullopt;

  if (const auto found = departure(slot, sensitivity)) return found;
  if (is_flat_line(slot, sensitivity)) return Trigger{Sign::flat_line, -1};
  // A first weekend sets records.
  if (slot.expected.uncharted != 0 && slot.unexplained() == 0) return std::nullopt;
  if (!novel || !fresh || !bears_out(slot, sensitivity)) return std::nullopt;
  slots_since_novelty_ = 0;
  return Trigger{Sign::level, side_of(slot.scores.plain)};
}

std::optional<Detector::Trigger> Detector::departure(const Measured& slot, float sensitivity) const {
  constexpr float kDoubt = 0.709F;
  constexpr float kYoungSlots = 46.1F;
  // However young, a series must not miss what is plain to see.
  constexpr float kLeastCounted = 200;
  constexpr float kLevelExplainsFrom = 0.7F;
  const PerChannel departures = evidence_.departures();
  PerChannel strengths = sensitivity * departures.abs() / as_floats(kLimits);
  if (strengths.maxCoeff() < 1) [[likely]]
    return std::nullopt;

  PerChannel significances =
      evidence_.significances(kDoubt) / significance_needed(slot.seen.step_ms, sensitivity);
  significances[Evidence::kLevelDrift] = strengths[Evidence::kLevelDrift];
  strengths = strengths.min(sensitivity * evidence_.novelties()).min(significances) /
              (1 + kYoungSlots / std::max(count_, kLeastCounted));
  // The slow channels need two days to know their own ways.
  if (slot.expected.uncharted != 0 || slot.ms_of(slots_) < 2 * kDayMs)
    strengths *= PerChannel{1, 1, 1, 0.5F, 0, 0.5F, 0.5F, 0.5F};
  // A series that is nil where it may be has no variability to lose.
  if (slot.seen.level == 0) strengths.tail<3>() = 0;
  Eigen::Index channel = 0;
  if (strengths.maxCoeff(&channel) < 1) return std::nullopt;
  if (Eigen::Index level = 0; strengths.head<Evidence::kRough>().maxCoeff(&level) >= kLevelExplainsFrom)
    channel = level;
  return Trigger{channel < Evidence::kRough ? Sign::level : Sign::variability, side_of(departures[channel])};
}

bool Detector::is_flat_line(const Measured& slot, float sensitivity) const {
  constexpr float kTimesLongest = 3;
  constexpr float kLeastRepeatRate = 0.05F;
  if (run_ < kTimesLongest * (longest_run_ + 1) || slot.expected.excused != 0) return false;
  const float needed = significance_needed(slot.seen.step_ms, sensitivity);
  return -run_ * std::log(std::max(repeat_rate_, kLeastRepeatRate)) > needed * needed &&
         (slot.seen.level != 0 || -slot.scores.unexplained > slot.one_count);
}

/// What the normal has foreseen is no news, and noise whose extremes come alone sets records all the time.
bool Detector::bears_out(const Measured& slot, float sensitivity) const {
  constexpr float kLeastSize = 2.775F;
  constexpr float kDoubt = 0.851F;
  if (slot.ms_of(slots_) < kDayMs || sensitivity * evidence_.departures().abs().maxCoeff() < kLeastSize)
    return false;
  // The slot itself counts, and the long run, in which independent noise cancels out.
  const PerChannel weights{1 / 1.189F, 0, 0, 1 / 0.806F, 0, 0, 1 / 1.168F, 0};
  const float significance = (weights * evidence_.significances(kDoubt)).maxCoeff() /
                             significance_needed(slot.seen.step_ms, sensitivity);

  // The share of the usual significance that it takes, fitted to labelled series and to made-up noise.
  constexpr float kShare = 0.914F;
  constexpr float kPerBurstiness = -1.056F;
  constexpr float kPerTailIndex = 1.23F;
  constexpr float kPerLogStep = 0.06F;
  constexpr float kPerLogCount = 0.044F;
  constexpr float kIfBelow = -0.072F;
  const float minutes = std::clamp(static_cast<float>(slot.seen.step_ms) / kMinuteMs, 1 / 60.0F, 1440.0F);
  return significance >=
         kShare + kPerBurstiness * noise_.burstiness() +
             kPerTailIndex * (std::min(noise_.tail(slot.scores.plain).far_index(), 0.6F) - 0.2F) +
             kPerLogStep * std::log(std::max(minutes, 1.0F) / 4.95F) +
             kPerLogCount * std::log(std::min(count_ / 3000, 15.0F)) + (slot.scores.plain > 0 ? 0 : kIfBelow);
}

void Detector::open(Trigger trigger, const Measured& slot, Verdict& verdict) {
  incident_ = {};
  incident_.sign = trigger.sign;
  incident_.side = static_cast<std::int8_t>(trigger.side);
  course_ = {};
  course_.start_ms = course_.audible_ms = slot.seen.start_ms;
  // A slow slide has dragged the normal's level along.
  const double drift = slot.expected.level - slot.expected.lasting;
  const double usual = 2 * wander_ * slot.expected.size;
  if (trigger.sign != Sign::level || drift * trigger.side <= usual) return;
  verdict.disowned = 1 - usual / std::abs(drift);
  verdict.expected -= verdict.disowned * drift;
  course_.was_gradual = 1;
}

/// The log of how much likelier the slot is from the normal than from the open incident.
double Detector::recovery_shown(const Measured& slot, const Verdict& verdict) const {
  constexpr double kCertain = 99;
  constexpr float kWeightOfRoughness = 1.5F;
  constexpr float kFarApart = 5;
  constexpr float kLeastApart = 1.94F;
  if (slot.expected.excused != 0) return kCertain;
  if (incident_.sign == Sign::flat_line) return run_ > 0 ? -kCertain : kCertain;
  if (incident_.sign == Sign::variability)
    return kWeightOfRoughness *
           (incident_.side > 0 ? 1.3 - evidence_.gaussian_roughness() : evidence_.gaussian_roughness() - 0.6);

  // The longer the normal's level has stood still, the further the true one may have wandered.
  const double hours = static_cast<double>(slot.seen.start_ms - course_.start_ms) / kHourMs;
  const double noise = slot.unit * noise_.tail(incident_.side).edge() / Tail::kGaussianEdge;
  const double wander = wander_ * slot.expected.size * std::sqrt(std::min(hours / 2, 1.0));
  const double deviation = std::max(slot.one_count * slot.unit / 2, std::hypot(noise, wander));
  // A deep incident is over only when the series is all the way back. A silent slot at a time when the
  // series is about silent anyway shows nothing.
  const double full = std::abs(depth()) * slot.expected.size / deviation;
  constexpr double kSlotsToBeSure = 3;
  const bool is_dark =
      slot.seen.level == 0 && incident_.has_been_outage != 0 && course_.clear_slots >= kSlotsToBeSure;
  const double apart =
      std::max(std::min(full, std::clamp<double>(full / 2, kFarApart, 10.0)), double{kLeastApart});
  // A surge that follows an outage is part of it.
  constexpr double kFarOut = 4;
  const double unexplained = std::abs(slot.unexplained()) / deviation;
  const double out = unexplained > kFarOut
                         ? unexplained
                         : side_of(depth()) * (slot.seen.level - verdict.expected) / deviation;
  const double shown = apart * (apart / 2 - out);
  return is_dark ? std::min(shown, 0.0) : shown;
}

void Detector::follow(const Measured& slot, const Settings& settings, Verdict& verdict) {
  // A holiday is over by then.
  constexpr float kHoursToAccept = 30;
  constexpr float kSlotsToUnsettle = 12;
  constexpr float kSlotsOfOutage = 3;
  constexpr float kDepthOfOutage = 0.6F;
  constexpr float kCalmMinutes = 8;
  const Sighting& seen = slot.seen;
  const bool begins = course_.slots == 0;
  course_.slots += 1;
  evidence_.widen_records(begins);
  // A lone spike is part of the tail, whatever it is called.
  if (begins) noise_.learn_shape(slot.scores.plain, count_);

  const int side = side_of(seen.level - verdict.expected);
  const bool watched =
      settings.direction == Direction::both || (incident_.sign == Sign::level && settings.watches(side));
  constexpr double kMostPerSlot = 8;
  double shown = begins ? 0 : std::min(recovery_shown(slot, verdict), kMostPerSlot);
  if (reported_ != 0 && !watched) shown = kMostPerSlot;
  course_.recovery = std::max(course_.recovery + shown, 0.0);
  const bool abnormal =
      incident_.sign == Sign::variability ? course_.recovery < kRecoveryToClose / 2 : shown <= 0;
  if (std::abs(slot.scores.unexplained) > std::max(noise_.tail(side).edge(), slot.one_count))
    course_.clear_slots += 1;
  course_.calm_slots = abnormal ? 0 : course_.calm_slots + 1;
  if (abnormal) {
    const double gain =
        settling_gain(course_.slots, std::min(static_cast<double>(seen.step_ms) / (6 * kHourMs), 0.3));
    approach(course_.size, slot.expected.size, gain);
    approach(course_.level, seen.level, gain);
    approach(course_.expected, verdict.expected, gain);
    approach(course_.roughness, std::min(evidence_.roughness(), 100.0F), settling_gain(course_.slots, 0.01));
    if (reported_ == 0 && watched &&
        (begins || std::abs(evidence_.departures()[Evidence::kNow]) > kLimits[Evidence::kNow])) {
      reported_ = 1;
      incident_.start_ms = seen.start_ms;
      if (!begins) incident_.side = static_cast<std::int8_t>(side);
    }
    if (reported_ != 0 && (incident_.sign != Sign::variability || course_.recovery == 0))
      describe(slot, verdict);
  }

  const bool long_silent = seen.scale == Scale::root && is_silent();
  const bool silent = long_silent || (seen.scale == Scale::root && seen.level == 0 && verdict.expected > 0);
  if (long_silent) course_.audible_ms = seen.start_ms;
  verdict.incident_slots = static_cast<std::uint32_t>(course_.slots);
  verdict.odd_side = abnormal ? side : 0;
  verdict.silent = silent;
  verdict.has_lasted = abnormal && !silent && course_.slots >= 3 &&
                       seen.start_ms - course_.audible_ms >= kHoursToAccept * kHourMs;
  verdict.anomaly = abnormal && reported_ != 0 && !verdict.has_lasted;
  verdict.reported = reported_ != 0;
  const double calm_enough =
      std::clamp(kCalmMinutes * kMinuteMs / static_cast<double>(seen.step_ms), 2.0, 10.0);
  if (course_.recovery < kRecoveryToClose || course_.calm_slots < calm_enough) return;
  incident_.state = Incident::State::returned;
  verdict.has_lasted = false;
  verdict.has_recovered = course_.clear_slots >= kSlotsOfOutage && depth() < -kDepthOfOutage;
  verdict.unsettles = course_.was_gradual != 0 && course_.slots >= kSlotsToUnsettle;
  evidence_.settle();
}

/// For an abnormal slot of a reported incident.
void Detector::describe(const Measured& slot, const Verdict& verdict) {
  constexpr double kOutageBelow = 0.1;
  const double value = slot.seen.value;
  const double expected = from_scale(verdict.expected, slot.seen.scale);
  incident_.end_ms = slot.seen.start_ms + slot.seen.step_ms;
  // A zero is an outage only where noise could not have made it.
  if (incident_.has_been_outage == 0 && slot.seen.scale == Scale::root && value >= 0 &&
      value < kOutageBelow * expected && -slot.scores.unexplained > noise_.tail(-1).edge() &&
      -slot.scores.plain > 2 * slot.one_count) {
    if (incident_.side > 0 || incident_.sign != Sign::level) incident_.slots = 0;
    incident_.has_been_outage = 1;
    incident_.sign = Sign::level;
    incident_.side = -1;
  }
  if (incident_.sign == Sign::level && incident_.slots > 0 && side_of(value - expected) != incident_.side)
    return;
  const double share = 1.0 / ++incident_.slots;
  approach(incident_.value, value, share);
  approach(incident_.expected, expected, share);
  approach(incident_.roughness, evidence_.roughness(), share);
}

void Detector::calibrate(const Measured& slot, const Verdict& verdict) {
  constexpr float kMostGain = 0.002F;
  constexpr float kDaysRemembered = 4;
  constexpr float kMostUnits = 8.3F;
  count_ += 1;
  // It remembers four days, or 500 slots; and at first, more of the later ones.
  const float gain = std::max(2 / (count_ + 1), std::min(kMostGain, static_cast<float>(slot.seen.step_ms) /
                                                                        (kDaysRemembered * kDayMs)));
  const Expected& expected = slot.expected;
  const double most =
      count_ > kValuesToMeasure ? kMostUnits * slot.unit : std::numeric_limits<double>::infinity();
  noise_.learn_size(std::min(std::abs(verdict.believed - expected.level), most), expected.hour, gain);
  if (expected.uncharted == 0)
    approach(wander_, std::abs(expected.level - expected.lasting) / expected.size, gain);
  approach(repeat_rate_, run_ > 0 ? 1 : 0, gain);
  approach(longest_run_, 0, gain / 8);
  if (count_ <= kValuesToMeasure) return evidence_.settle();
  noise_.learn_shape(slot.scores.plain, count_);
  evidence_.calibrate(gain, count_);
}

void Detector::accept() {
  constexpr float kYoungCount = 150;
  incident_.state = Incident::State::accepted;
  noise_.scale(std::clamp(course_.roughness, 0.3, 100.0));
  evidence_.settle();
  // Its noise may be another now, so it learns as quickly as a young series.
  count_ = std::min(count_, kYoungCount);
  if (run_ > longest_run_) {
    longest_run_ = run_;
    repeat_rate_ = 1;
  }
}

}  // namespace freshet::traffic
