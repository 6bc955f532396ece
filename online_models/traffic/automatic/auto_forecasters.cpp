#include "online_models/traffic/automatic/auto_forecasters.hpp"

#include "online_models/core/archive.hpp"

namespace freshet::traffic {
namespace {

/// How a forecaster for some horizons learns.
struct Hyperparameters {
  double forgetting;
  double ridge;
  float mixture_gain;
  int mixture_doublings;
  Arbiter::Caution caution;
};
constexpr Hyperparameters kForNextSlot{
    0.999, 10, 0.015F, 4, {.trials = 60, .gain = 0.005, .sharpness = 20, .doubt = 1}};
/// Neighbouring probes err together, so each says less.
constexpr Hyperparameters kForBands{
    0.9989, 5, 0.006F, 3, {.trials = 130, .gain = 0.012, .sharpness = 8, .doubt = 0.25F}};

/// What a band's regression adds to. A departure beyond any that it has seen is taken to last for a while.
float prior_of(const Sample<kFarFeatures>& sample, std::size_t band) {
  constexpr float kHalvingSlots = 250;
  return static_cast<float>(1 / (1 + kBands[band].middle() / kHalvingSlots)) *
         sample.features[kLastingDeparture];
}

}  // namespace

void AutoForecasters::restart(Index index, const Seasons& seasons, Step step, Scale scale) {
  clear(index);
  filters_.resize(index, trends_.write(index).bank.restart(seasons, step, scale));
  bins_.resize(index, presents_.write(index).now.past.choose_seasons(seasons));
}

void AutoForecasters::copy(Index from, Index to) {
  presents_.copy(from, to);
  next_slots_.copy(from, to);
  bands_.copy(from, to);
  probes_.copy(from, to);
  bins_.copy(from, to);
  trends_.copy(from, to);
  filters_.copy(from, to);
}

void AutoForecasters::clear(Index index) {
  const auto empty = [&](auto& rows) {
    if (index < rows.size()) rows.clear(index);
    rows.reach(index);
  };
  empty(presents_);
  empty(next_slots_);
  empty(bands_);
  empty(probes_);
  empty(trends_);
  bins_.clear(index);
  filters_.clear(index);
}

void AutoForecasters::observe(Index index, Position position, const Lesson& lesson, bool corrects) {
  observe_trends(index, position, lesson, corrects);
  const double level = lesson.level;
  Present& present = presents_.write(index);
  const auto bins = bins_.write(index);
  Past& past = present.now.past;
  if (corrects) {
    present.now = present.before_newest;
  } else {
    present.of_newest = present.of_next;
    if (past.slots_to(position) != 1) present.of_newest.made = 0;
    past.enter(position.wall_slot, bins);
    present.before_newest = present.now;
  }
  for (std::size_t i = 0; i < Past::kSeasons; ++i) {
    if (past.seasons()[i].bins() == 0) continue;
    SeasonBin& bin = bins[past.seasons()[i].place()];
    if (corrects) bin = present.bins_before_newest[i];
    present.bins_before_newest[i] = bin;
  }
  if (present.of_newest.made != 0) {
    const auto& sample = present.of_newest.sample;
    present.now.mixture.learn(sample.candidates(past), static_cast<float>(level - sample.base),
                              kForNextSlot.mixture_gain);
  }
  past.learn(position, level, lesson.for_seasons, bins);
}

std::optional<double> AutoForecasters::ordinary_forecast(Index index, Position position,
                                                         bool corrects) const {
  const Present& present = presents_.read(index);
  const Trends& trends = trends_.read(index);
  if (corrects) return present.of_newest.made != 0 ? std::optional(trends.of_newest.level) : std::nullopt;
  return present.of_next.made != 0 && present.now.past.slots_to(position) == 1
             ? std::optional(trends.of_next.level)
             : std::nullopt;
}

double AutoForecasters::forecast_next(Index index, Position target) {
  Present& present = presents_.write(index);
  const NextSlot& next_slot = next_slots_.read(index);
  const Past& past = present.now.past;
  Present::Forecast& next = present.of_next;
  auto& sample = next.sample;
  const double surprise = present.of_newest.made != 0 ? past.newest() - present.of_newest.level : 0;
  past.near_features(target, bins_.read(index), surprise, sample.features);
  next.made = 1;
  next.correction = past.short_season().part_of(target.wall_slot, kCorrectionsPerCycle);
  sample.base = past.base();
  sample.regressed = next_slot.regression.predict(sample.features);
  sample.corrected = sample.regressed + next_slot.corrections[next.correction].predict(sample.features);
  next.level =
      sample.base + present.now.mixture.blend(sample.candidates(past), kForNextSlot.mixture_doublings);
  Trends& trends = trends_.write(index);
  if (trends.bank.is_narrow()) return trends.of_next.level = trends.of_next.by_bank = next.level;
  trends.of_next.by_bank = trends.bank.forecast(target, filters_.read(index)) + trends.now.unlearned;
  trends.of_next.level =
      next.level + trends.arbiter.blend(0, static_cast<float>(trends.of_next.by_bank - next.level));
  return trends.of_next.level;
}

void AutoForecasters::describe(Index index, const Target& target, Sample<kFarFeatures>& sample) const {
  const Past& past = presents_.read(index).now.past;
  const Trends& trends = trends_.read(index);
  const double usual = 2 * trends.now.usual_slow;
  past.far_features(
      target.position, bins_.read(index),
      {.by_trends = trends.bank.forecast(target.position, filters_.read(index)) + trends.now.unlearned,
       .normal = target.normal.level,
       .lasting_normal = target.normal.lasting,
       .departure = trends.now.quick,
       .lasting_departure = trends.seasonal * (trends.now.slow - std::clamp(trends.now.slow, -usual, usual))},
      sample.features);
  sample.base = past.base();
}

double AutoForecasters::forecast(Index index, const Target& target) const {
  // The regressions' seasons would make a running total wobble.
  if (only_rises(index)) return trends_.read(index).bank.forecast(target.position, filters_.read(index));
  Sample<kFarFeatures> sample{};
  describe(index, target, sample);
  const auto [band, share] = between_bands(presents_.read(index).now.past.slots_to(target.position));
  const double nearer = forecast_by_band(index, band, sample);
  return share == 0 ? nearer : std::lerp(nearer, forecast_by_band(index, band + 1, sample), share);
}

/// Completes `sample`, which has its features.
double AutoForecasters::forecast_by_band(Index index, std::size_t band, Sample<kFarFeatures>& sample) const {
  // A band that has learned from fewer probes than this is better served by the one before it.
  constexpr double kProbesToTrust = 30;
  const Past& past = presents_.read(index).now.past;
  const Bands& bands = bands_.read(index);
  std::size_t trusted = band;
  while (trusted > 0 && bands[trusted].scale.count() < kProbesToTrust) --trusted;
  sample.regressed = prior_of(sample, band) + bands[trusted].regression.predict(sample.features);
  sample.corrected = bands[trusted].mixture.blend(sample.candidates(past), kForBands.mixture_doublings);
  return sample.base + bands[band].arbiter.blend(sample.corrected, structural(index, band, sample));
}

void AutoForecasters::distrust_regressions(Index index) {
  for (Band& band : bands_.write(index)) band.arbiter = {};
}

bool AutoForecasters::regressions_pay(Index index) const {
  constexpr float kClearShare = 0.9F;
  return std::ranges::any_of(std::span(bands_.read(index)).first<kNearBands>(),
                             [&](const Band& band) { return band.arbiter.learned_share() > kClearShare; });
}

void AutoForecasters::close_slot(Index index) {
  const Present& present = presents_.read(index);
  if (present.of_newest.made == 0) return;
  NextSlot& next_slot = next_slots_.write(index);
  const auto& sample = present.of_newest.sample;
  const double level = present.now.past.newest();
  Trends& trends = trends_.write(index);
  if (trends.has_come_round == 0 && present.now.past.has_come_round(bins_.read(index))) {
    // Errors made before the long season was known say little of those to come.
    trends.has_come_round = 1;
    distrust_regressions(index);
  }
  trends.arbiter.learn(static_cast<float>(present.of_newest.level - level),
                       static_cast<float>(trends.of_newest.by_bank - level), kForNextSlot.caution);
  const double noise = sample.noise(level, next_slot.scale);
  if (noise == 0) return;
  const double outcome = level - sample.base;
  LocalCorrection& correction = next_slot.corrections[present.of_newest.correction];
  correction.learn(sample.features, outcome - sample.regressed - correction.predict(sample.features), noise);
  if (!next_slot.regression.learn(sample.features, outcome, noise,
                                  {kForNextSlot.forgetting, kForNextSlot.ridge})) {
    next_slot = {};
    ++repairs_;
  }
}

double AutoForecasters::make_probe(Index index, ProbePlace place, const Target& target) {
  auto& sample = probes_.write(index)[place.cell].sample;
  describe(index, target, sample);
  const double level = forecast_by_band(index, place.band, sample);
  return only_rises(index) ? forecast(index, target) : level;
}

void AutoForecasters::learn_probe(Index index, ProbePlace place) {
  Band& band = bands_.write(index)[place.band];
  const auto& sample = probes_.read(index)[place.cell].sample;
  const Past& past = presents_.read(index).now.past;
  const double outcome = past.newest() - sample.base;
  const double noise = sample.noise(past.newest(), band.scale);
  band.mixture.learn(sample.candidates(past), static_cast<float>(outcome), kForBands.mixture_gain);
  band.arbiter.learn(static_cast<float>(sample.corrected - outcome),
                     static_cast<float>(structural(index, place.band, sample) - outcome), kForBands.caution);
  if (noise == 0) return;
  if (!band.regression.learn(sample.features, outcome - prior_of(sample, place.band), noise,
                             {kForBands.forgetting, kForBands.ridge})) {
    ++repairs_;
  }
}

std::size_t AutoForecasters::bytes(std::size_t series) const {
  return series * (sizeof(Present) + sizeof(NextSlot) + sizeof(Bands) + sizeof(Probes) + sizeof(Trends)) +
         bins_.bytes() + filters_.bytes();
}

bool AutoForecasters::is_consistent(Index index) const {
  if (index >=
      std::min({presents_.size(), next_slots_.size(), bands_.size(), probes_.size(), trends_.size()}))
    return false;
  std::size_t bins = 0;
  for (const Season& season : presents_.read(index).now.past.seasons()) bins += season.bins();
  return trends_.read(index).bank.floats() == filters_.size(index) && bins > 0 && bins == bins_.size(index);
}

void AutoForecasters::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("auto", 2, {.oldest = 1});
  archive(presents_, next_slots_, bands_, probes_, bins_, repairs_);
  if (version > 1) archive(trends_, filters_);
}

}  // namespace freshet::traffic
