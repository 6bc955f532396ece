// How Forecasters hold each value against its normal.

#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

Moment Forecasters::moment_of(const Grid& grid, std::int64_t slot, std::uint64_t name_hash) const {
  const std::int64_t start_ms = grid.start_ms(slot, settings_->zone);
  return {grid.position(slot, settings_->zone), start_ms, start_ms + settings_->zone.offset_ms(start_ms),
          calendar_.empty() ? std::nullopt : calendar_.at(name_hash, start_ms, grid.step())};
}

/// Judges the newest value, and says what the method should learn of it.
AutoForecasters::Lesson Forecasters::monitor(Index index, Index seat, const Series& series, Observation& seen,
                                             bool corrects) {
  constexpr std::int64_t kMostWithheldMs = 12 * kHourMs;
  constexpr std::uint64_t kYoungValues = 150;
  Baselines& baselines = seats_.baselines;
  const Moment moment = moment_of(series.grid, series.slot, seatings_.read(index).name_hash);
  if (!corrects) baselines.open(seat, moment);
  Detector& detector = seats_.detectors.begin(seat, corrects);
  Verdict verdict{.expected = series.newest_level, .believed = series.newest_level};
  if (const Expected* expected = baselines.expected(seat)) {
    const double predicted = std::isnan(seen.expected.value) ? seen.value : seen.expected.value;
    verdict = detector.judge({.start_ms = seen.ts_ms,
                              .step_ms = series.grid.step().ms,
                              .value = seen.value,
                              .level = series.newest_level,
                              .predicted = predicted,
                              .predicted_level = to_scale(predicted, series.scale),
                              .scale = series.scale,
                              .is_count = series.now.has_had_fraction == 0},
                             *expected, *settings_);
    seen.normal = Outlook(*this, index).tidied(from_scale(verdict.expected, series.scale));
  }
  seen.anomaly = verdict.anomaly ? 1 : 0;
  seen.in_incident = verdict.reported ? 1 : 0;
  seatings_.write(index).has_incident = detector.is_open() && verdict.reported ? 1 : 0;

  const double normal = baselines.without_effects(seat, verdict.expected);
  const std::optional<double> forecast =
      is_automatic() ? seats_.automatic.ordinary_forecast(seat, moment.position, corrects) : std::nullopt;
  const double ordinary = forecast.value_or(normal);
  baselines.note(seat, series.newest_level, verdict, ordinary);
  seatings_.write(index).ending = verdict.has_lasted      ? Ending::lasted
                                  : verdict.has_recovered ? Ending::recovered
                                                          : Ending::none;

  const bool daily = series.grid.step().ms >= kDayMs;
  const double level = baselines.without_effects(seat, series.believed_level);
  const bool has_left = has_left_normal(seat, series.grid.step());
  AutoForecasters::Lesson lesson{level, level, level, has_left ? level : normal,
                                 has_left ? 0 : baselines.normal(seat).seasonality()};
  // The OutlierFilter of a young series still goes by the errors of its first day.
  if (verdict.incident_slots == 1 && !daily && series.count < kYoungValues) {
    const double believed = baselines.without_effects(seat, verdict.believed);
    if (std::abs(believed - normal) < std::abs(level - normal)) lesson.level = believed;
  }
  if (moment.occasion) {
    if (daily) lesson.level = ordinary;
    lesson.for_seasons = lesson.for_trends = daily ? ordinary : normal;
  } else if (verdict.odd_side != 0) {
    // A longer incident is likelier to be a change than a fault, unless it is silence.
    if ((verdict.silent && !has_left) || verdict.incident_slots * series.grid.step().ms <= kMostWithheldMs)
      lesson.for_seasons = normal;
    if (is_automatic() && !seats_.automatic.only_rises(seat)) lesson.for_trends = normal;
    lesson.is_abnormal = true;
  }
  return lesson;
}

void Forecasters::end_incident(Index index, Index seat) {
  const Ending ending = seatings_.read(index).ending;
  if (ending == Ending::lasted) accept_in_seat(index, seat);
  if (ending == Ending::recovered && is_automatic()) seats_.automatic.distrust_regressions(seat);
}

void Forecasters::accept_in_seat(Index index, Index seat) {
  Detector& detector = seats_.detectors.write(seat);
  seats_.baselines.accept(seat, detector.mean_level(), detector.mean_expected());
  detector.accept();
  seats_.detectors.seal(seat);
  if (is_automatic()) seats_.automatic.accept(seat);
  Seating& seating = seatings_.write(index);
  seating.has_incident = 0;
  seating.ending = Ending::none;
}

void Forecasters::accept(Index index) {
  const auto seat = seat_of(index);
  if (!seat || !seats_.detectors.read(*seat).is_open()) return;
  drop_checkpoint(index);
  accept_in_seat(index, *seat);
  if (!is_automatic()) return;
  // They have had no time to learn the change.
  seats_.automatic.distrust_regressions(*seat);
  forecast_next(index, series_.write(index));
}

bool Forecasters::is_below_normal(Index index) const {
  const auto seat = seat_of(index);
  const Observation& newest = history(index).ago(0);
  return seat && seats_.detectors.read(*seat).is_open() &&
         (seats_.detectors.read(*seat).depth() < 0 || newest.value < newest.normal);
}

NamedEffects::Summary Forecasters::effect_of(Index index, std::uint64_t name_hash) const {
  const auto seat = seat_of(index);
  return seat ? seats_.baselines.named().summary(*seat, name_hash) : NamedEffects::Summary{};
}

double Forecasters::cycle_length(Index index) const {
  const auto seat = seat_of(index);
  return seat ? seats_.baselines.cycle_length(*seat) : 0;
}

std::vector<Incident> Forecasters::incidents(Index index) const {
  std::vector<Incident> all;
  if (const auto seat = seat_of(index)) {
    seats_.detectors.visit_incidents(*seat, [&](const Incident& incident) {
      all.push_back(incident);
      return true;
    });
  }
  return all;
}

std::optional<std::int64_t> Forecasters::incident_of(Index index, const Observation& seen) const {
  std::optional<std::int64_t> start_ms;
  if (const auto seat = seen.in_incident != 0 ? seat_of(index) : std::nullopt) {
    seats_.detectors.visit_incidents(*seat, [&](const Incident& incident) {
      if (incident.start_ms <= seen.ts_ms) start_ms = incident.start_ms;
      return !start_ms;
    });
  }
  return start_ms;
}

}  // namespace freshet::traffic
