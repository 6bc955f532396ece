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
};
constexpr Hyperparameters kForNextSlot{0.999, 10, 0.015F, 4};
/// Neighbouring probes err together, so each says less.
constexpr Hyperparameters kForBands{0.997, 30, 0.006F, 3};

}  // namespace

void AutoForecasters::restart(Index index, const Seasons& seasons) {
  clear(index);
  bins_.resize(index, presents_.write(index).now.past.choose_seasons(seasons));
}

void AutoForecasters::copy(Index from, Index to) {
  presents_.copy(from, to);
  next_slots_.copy(from, to);
  bands_.copy(from, to);
  probes_.copy(from, to);
  bins_.copy(from, to);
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
  bins_.clear(index);
}

void AutoForecasters::observe(Index index, Position position, double level, bool corrects) {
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
  past.learn(position, level, bins);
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
  return next.level;
}

double AutoForecasters::forecast(Index index, Position target) const {
  const Past& past = presents_.read(index).now.past;
  Sample<kFarFeatures> sample{};
  past.far_features(target, bins_.read(index), sample.features);
  return forecast_by_band(index, band_of(past.slots_to(target)), sample);
}

/// Completes `sample`, which has its features.
double AutoForecasters::forecast_by_band(Index index, std::size_t band, Sample<kFarFeatures>& sample) const {
  // A band that has learned from fewer probes than this is better served by the one before it.
  constexpr double kProbesToTrust = 30;
  const Past& past = presents_.read(index).now.past;
  const Bands& bands = bands_.read(index);
  sample.base = past.base();
  sample.regressed = bands[band].regression.predict(sample.features);
  std::size_t trusted = band;
  while (trusted > 0 && bands[trusted].scale.count() < kProbesToTrust) --trusted;
  sample.corrected = trusted == band ? sample.regressed : bands[trusted].regression.predict(sample.features);
  return sample.base + bands[trusted].mixture.blend(sample.candidates(past), kForBands.mixture_doublings);
}

void AutoForecasters::close_slot(Index index) {
  const Present& present = presents_.read(index);
  if (present.of_newest.made == 0) return;
  NextSlot& next_slot = next_slots_.write(index);
  const auto& sample = present.of_newest.sample;
  const double level = present.now.past.newest();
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

double AutoForecasters::make_probe(Index index, ProbePlace place, Position target) {
  auto& sample = probes_.write(index)[place.cell].sample;
  const Past& past = presents_.read(index).now.past;
  past.far_features(target, bins_.read(index), sample.features);
  return forecast_by_band(index, place.band, sample);
}

void AutoForecasters::learn_probe(Index index, ProbePlace place) {
  Band& band = bands_.write(index)[place.band];
  const auto& sample = probes_.read(index)[place.cell].sample;
  const Past& past = presents_.read(index).now.past;
  const double outcome = past.newest() - sample.base;
  const double noise = sample.noise(past.newest(), band.scale);
  band.mixture.learn(sample.candidates(past), static_cast<float>(outcome), kForBands.mixture_gain);
  if (noise == 0) return;
  if (!band.regression.learn(sample.features, outcome, noise, {kForBands.forgetting, kForBands.ridge})) {
    ++repairs_;
  }
}

std::size_t AutoForecasters::bytes(std::size_t series) const {
  return series * (sizeof(Present) + sizeof(NextSlot) + sizeof(Bands) + sizeof(Probes)) + bins_.bytes();
}

bool AutoForecasters::is_consistent(Index index) const {
  if (index >= std::min({presents_.size(), next_slots_.size(), bands_.size(), probes_.size()})) return false;
  std::size_t bins = 0;
  for (const Season& season : presents_.read(index).now.past.seasons()) bins += season.bins();
  return bins > 0 && bins == bins_.size(index);
}

void AutoForecasters::transfer(Archive& archive) {
  archive.section("auto", 1);
  archive(presents_, next_slots_, bands_, probes_, bins_, repairs_);
}

}  // namespace freshet::traffic
