#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

Forecasters::Forecasters(std::shared_ptr<const Settings> settings)
    : settings_(std::move(settings)), coverage_(settings_->interval) {}

void Forecasters::add(Index index) {
  series_.reach(index);
  calibrations_.reach(index);
}

void Forecasters::remove(Index index) {
  series_.clear(index);
  histories_.clear(index);
  calibrations_.clear(index);
  slot_values_.clear(index);
  if (regresses()) autoregressions_.clear(index);
  if (is_automatic()) automatic_.clear(index);
}

void Forecasters::prefetch(Index index) const {
  const Series& series = series_.read(index);
  prefetch_line(&series.next);
  prefetch_line(&series.now);
  prefetch_line(&series.before_newest);
  if (!series.grid.step().known()) return;
  const History values = history(index);
  if (values.size() == 0) return;
  prefetch_line(&values.ago(0).value);
  prefetch_line(&values.ago(values.size() - 1).expected);
  slot_values_.view(index).prefetch();
  const Calibration& calibration = calibrations_.read(index);
  const auto probe = [&](ProbePlace place, std::int64_t /*ahead*/ = 0) { calibration.prefetch(place); };
  for_each_arrival(series.slot, probe);
  if (sends_probes(series.slot, series.count)) for_each_departure(series.slot, probe);
}

const Observation& Forecasters::learn(Index index, std::int64_t slot, std::int64_t ts_ms, double value) {
  Series& series = series_.write(index);
  const bool corrects = series.count > 0 && slot == series.slot;
  Observation seen{.ts_ms = ts_ms, .anomaly = 0, .value = value, .expected = {}};
  std::span<Observation> ring;
  if (corrects) {
    const Observation& first = history(index).ago(0);
    seen.ts_ms = first.ts_ms;
    seen.expected = first.expected;
    anomalies_ -= std::min<std::uint64_t>(anomalies_, first.anomaly);
    series.now = series.before_newest;
    ring = histories_.write(index);
  } else {
    if (series.count > 0) seen.expected = open_slot(index, series, slot - series.slot, value);
    series.before_newest = series.now;
    series.slot = slot;
    ++series.count;
    ring = History::extend(histories_, index, series.oldest,
                           std::max(settings_->history, settings_->window + 1));
  }
  Observation& stored = ring[History::place(0, ring.size(), series.oldest)] = seen;
  const History values(ring, series.oldest);

  Recent& now = series.now;
  if (value < 0) now.has_been_negative = 1;
  if (value != std::rint(value)) now.has_had_fraction = 1;
  series.newest_level = series.believed_level = to_scale(value, series.scale);
  if (series.count > 1) judge(series, stored, values.ago(1).value);
  if (settings_->method != Method::exponential_decay) now.window.learn(values, settings_->window);
  now.decay.learn(values, settings_->alpha);
  if (series.grid.step().known()) learn_on_grid(index, series, value, corrects);

  // The scale changes once a negative value is past correction, and only while the history still holds all
  // that has to be learned again.
  if (series.scale == Scale::root && series.before_newest.has_been_negative != 0 &&
      series.count == values.size()) {
    series.scale = Scale::linear;
    now.spread = series.before_newest.spread = {};
    now.alarm = series.before_newest.alarm = {};
    series.newest_level = series.believed_level = value;
    series.expected_level = seen.expected.value;
    if (series.grid.step().known()) regrid(index, series.grid);
  }
  forecast_next(index, series);
  return stored;
}

/// Decides whether the newest value is an anomaly and how much of it to believe, and calibrates by that.
void Forecasters::judge(Series& series, Observation& seen, double value_before) {
  constexpr Spread::Gains kOneStepGains{0.05, 0.1F};
  constexpr double kHandful = 4.5;
  Recent& now = series.now;
  const double error = series.newest_level - series.expected_level;
  const bool handful = now.has_had_fraction == 0 && std::abs(seen.value - seen.expected.value) < kHandful;
  const auto verdict = now.alarm.judge(error, series.expected_reach,
                                       {.unchanged = seen.value == value_before, .handful = handful});
  if (verdict.believed_error != error) series.believed_level = series.expected_level + verdict.believed_error;
  if (series.expected_ahead == 1)
    now.spread.learn(verdict.believed_error, now.spread.mean_error(), coverage_, kOneStepGains);
  if (!verdict.anomaly) return;
  seen.anomaly = 1;
  ++anomalies_;
}

/// Scores what was forecast for a new slot, and closes the one before.
Point Forecasters::open_slot(Index index, Series& series, std::int64_t ahead, double value) {
  constexpr double kUsualChangeGain = 0.002;
  const bool on_grid = series.grid.step().known();
  if (!on_grid) ahead = 1;
  Outlook outlook(*this, index);
  const Point expected = outlook.at(ahead);
  series.expected_ahead = ahead;
  series.expected_level = to_scale(expected.value, series.scale);
  series.expected_reach = outlook.reach(series.expected_level, ahead);

  const double last_value = history(index).ago(0).value;
  approach(series.now.usual_change, std::abs(value - last_value),
           settling_gain(static_cast<double>(series.count), kUsualChangeGain));
  const Scorer scorer(scoreboard_, value, series.now.usual_change);
  scorer.score_model(expected);
  scorer.score(Predictor::last_value, last_value);
  scorer.score(
      Predictor::seasonal_last_value,
      on_grid ? slot_values_.view(index).seasonal_last(outlook.position(ahead).wall_slot) : last_value);
  if (is_automatic()) {
    scorer.score(Predictor::window, series.now.window.mean());
    scorer.score(Predictor::linear_decay, series.now.window.linear_decay_mean());
    scorer.score(Predictor::exponential_decay, series.now.decay.mean());
    scorer.score(Predictor::autoregression, outlook.regressed(ahead));
  }
  if (on_grid) close_slot(index, series);
  return expected;
}

/// Learns from the probes that aimed at the newest slot, and makes new ones from there.
void Forecasters::close_slot(Index index, const Series& series) {
  Calibration& calibration = calibrations_.write(index);
  if (is_automatic()) automatic_.close_slot(index);
  for_each_arrival(series.slot, [&](ProbePlace place) {
    if (!calibration.awaits(place, series.slot)) return;
    calibration.resolve(place, series.believed_level, coverage_);
    if (is_automatic()) automatic_.learn_probe(index, place);
  });
  // A series with gaps loses most of its probes, and relies on them for its very next value.
  if (series.expected_ahead == 1 && !sends_probes(series.slot, series.count)) return;
  Outlook outlook(*this, index);
  for_each_departure(series.slot, [&](ProbePlace place, std::int64_t ahead) {
    const double value = is_automatic()
                             ? outlook.value_of(automatic_.make_probe(index, place, outlook.position(ahead)))
                             : outlook.value(ahead);
    calibration.expect(place, series.slot + ahead, to_scale(value, series.scale));
  });
}

void Forecasters::learn_on_grid(Index index, Series& series, double value, bool corrects) {
  const Position position = series.grid.position(series.slot, settings_->zone);
  if (regresses()) {
    autoregressions_.learn(index, slot_values_, position.wall_slot, value, corrects, *settings_);
  } else {
    slot_values_.put(index, position.wall_slot, value);
  }
  if (is_automatic()) automatic_.observe(index, position, series.believed_level, corrects);
}

void Forecasters::forecast_next(Index index, Series& series) {
  Outlook outlook(*this, index);
  const bool on_its_own = is_automatic() && series.grid.step().known();
  series.next = outlook.point(
      on_its_own ? outlook.value_of(automatic_.forecast_next(index, outlook.position(1))) : outlook.value(1),
      1);
}

void Forecasters::regrid(Index index, const Grid& grid) {
  // Bounds the work of one event, however long a history is kept.
  constexpr std::size_t kMostValuesLearnedAgain = 500;
  Series& series = series_.write(index);
  series.grid = grid;
  const Seasons seasons = seasons_for(grid.step(), settings_->seasons);
  const std::int64_t season =
      seasons.shorter > 0 && seasons.shorter <= kLongestHorizon ? std::llround(seasons.shorter) : 1;
  const std::int64_t longest_lag = regresses() ? autoregressions_.restart(index, *settings_, seasons) : 0;
  slot_values_.restart(index, static_cast<std::size_t>(std::max(season, longest_lag) + 1), season);
  if (is_automatic()) automatic_.restart(index, seasons);
  calibrations_.clear(index);

  const History values = history(index);
  const std::size_t count = std::min(values.size(), kMostValuesLearnedAgain);
  for (std::size_t age = count; age-- > 0;) {
    const Observation& seen = values.ago(age);
    const std::int64_t slot = grid.nearest_slot(seen.ts_ms, settings_->zone);
    const bool first = age + 1 == count;
    const bool corrects = !first && slot <= series.slot;
    if (!first && !corrects) close_slot(index, series);
    if (!corrects) series.slot = slot;
    series.newest_level = to_scale(seen.value, series.scale);
    const double believed =
        seen.anomaly != 0 ? std::clamp(seen.value, seen.expected.lower, seen.expected.upper) : seen.value;
    series.believed_level = to_scale(believed, series.scale);
    learn_on_grid(index, series, seen.value, corrects);
    forecast_next(index, series);
  }
}

void Forecasters::describe(Report& report) const {
  report.scores = scoreboard_.scores();
  report.counters["anomalies"] = anomalies_;
  report.counters["repairs"] = automatic_.repairs();
}

void Forecasters::reset_report() {
  scoreboard_.reset();
  anomalies_ = 0;
  automatic_.reset_repairs();
}

std::size_t Forecasters::bytes(std::size_t series) const {
  return series * (sizeof(Series) + sizeof(Calibration)) + histories_.bytes() + slot_values_.bytes(series) +
         (regresses() ? autoregressions_.bytes(series) : 0) + (is_automatic() ? automatic_.bytes(series) : 0);
}

bool Forecasters::is_consistent(Index index) const {
  if (index >= series_.size() || index >= calibrations_.size()) return false;
  const Series& series = series_.read(index);
  if (series.count > 0 && series.oldest >= histories_.size(index)) return false;
  return !series.grid.step().known() ||
         (slot_values_.is_consistent(index) && (!regresses() || autoregressions_.is_consistent(index)) &&
          (!is_automatic() || automatic_.is_consistent(index)));
}

void Forecasters::transfer(Archive& archive) {
  archive.section("forecasters", 1);
  archive(series_, histories_, calibrations_, slot_values_, autoregressions_, automatic_);
  archive(scoreboard_, anomalies_);
}

}  // namespace freshet::traffic
