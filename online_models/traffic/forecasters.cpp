#include "online_models/traffic/forecasters.hpp"

#include "online_models/core/hash.hpp"

namespace freshet::traffic {
namespace {

/// The first values were believed with nothing to judge them by. One that dwarfs the steps between all the
/// others around it is replaced by its neighbour.
double without_spike(const History& values, std::size_t age, double level, Scale scale) {
  constexpr std::size_t kNeighbours = 8;
  constexpr double kWildRatio = 20;
  if (values.size() <= kNeighbours || age == 0) return level;
  const std::size_t first = std::min(age - std::min(age, kNeighbours / 2), values.size() - kNeighbours - 1);
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (std::size_t other = first; other <= first + kNeighbours; ++other) {
    if (other == age) continue;
    lowest = std::min(lowest, to_scale(values.ago(other).value, scale));
    highest = std::max(highest, to_scale(values.ago(other).value, scale));
  }
  const double nearest = std::clamp(level, lowest, highest);
  return highest > lowest && std::abs(level - nearest) > kWildRatio * (highest - lowest) ? nearest : level;
}

}  // namespace

Forecasters::Forecasters(std::shared_ptr<const Settings> settings)
    : settings_(std::move(settings)), coverage_(settings_->interval), seats_(settings_->method) {}

void Forecasters::add(Index index, std::string_view name) {
  series_.reach(index);
  seatings_.reach(index);
  seatings_.write(index).name_hash = hash_bytes(name);
}

void Forecasters::remove(Index index) {
  series_.clear(index);
  histories_.clear(index);
  drop_checkpoint(index);
  if (const auto seat = seat_of(index)) seats_.release(*seat);
  seatings_.clear(index);
}

void Forecasters::take_seat(Index index) {
  Seating& seating = seatings_.write(index);
  seating.seat = seats_.take() + 1;
  seating.cramped = 0;
  regrid(index, grid(index));
}

std::size_t Forecasters::history_capacity(Index index) const {
  constexpr std::uint32_t kCrampedHistory = 16;
  return std::max(seatings_.read(index).cramped != 0 ? kCrampedHistory : settings_->history,
                  settings_->window + 1);
}

void Forecasters::prefetch(Index index) const {
  const Series& series = series_.read(index);
  prefetch_line(&series.next);
  prefetch_line(&series.now);
  prefetch_line(&series.before_newest);
  const auto seat = seat_of(index);
  if (!seat) return;
  const History values = history(index);
  if (values.size() == 0) return;
  prefetch_line(&values.ago(0).value);
  prefetch_line(&values.ago(values.size() - 1).expected);
  seats_.slot_values.view(*seat).prefetch();
  seats_.baselines.prefetch(*seat);
  seats_.detectors.prefetch(*seat);
  if (is_automatic()) seats_.automatic.prefetch(*seat);
  const Calibration& calibration = seats_.calibrations.read(*seat);
  const auto probe = [&](ProbePlace place, std::int64_t /*ahead*/ = 0) { calibration.prefetch(place); };
  for_each_arrival(series.slot, probe);
  for_each_departure(series.slot, first_sending_band(series.slot, series.count, [] { return false; }), probe);
}

const Observation& Forecasters::learn(Index index, const SlotValue& next, Scoring scoring) {
  const auto [slot, ts_ms, value] = next;
  Series& series = series_.write(index);
  const bool corrects = series.count > 0 && slot <= series.slot;
  Observation seen = Observation::of(ts_ms, value);
  std::span<Observation> ring;
  if (corrects) {
    const Observation& first = history(index).ago(0);
    seen.ts_ms = first.ts_ms;
    seen.expected = first.expected;
    anomalies_ -= std::min<std::uint64_t>(anomalies_, first.anomaly);
    series.now = series.before_newest;
    ring = histories_.write(index);
  } else {
    if (series.count > 0) seen.expected = open_slot(index, series, slot - series.slot, value, scoring);
    series.before_newest = series.now;
    series.slot = slot;
    ++series.count;
    ring = History::extend(histories_, index, series.oldest, history_capacity(index));
  }
  seen.normal = seen.expected.value;
  Observation& stored = ring[History::place(0, ring.size(), series.oldest)] = seen;
  const History values(ring, series.oldest);

  Recent& now = series.now;
  if (value < 0) now.has_been_negative = 1;
  if (value != std::rint(value)) now.has_had_fraction = 1;
  series.newest_level = series.believed_level = to_scale(value, series.scale);
  if (series.count > 1) believe(series, stored, values.ago(1).value);
  if (settings_->method != Method::exponential_decay) now.window.learn(values, settings_->window);
  now.decay.learn(values, settings_->alpha);
  if (const auto seat = seat_of(index)) learn_in_seat(index, *seat, series, stored, corrects);
  anomalies_ += stored.anomaly;

  // The scale changes once a negative value is past correction, and only while the history still holds all
  // that has to be learned again.
  if (series.scale == Scale::root && series.before_newest.has_been_negative != 0 &&
      series.count == values.size()) {
    series.scale = Scale::linear;
    now.spread = series.before_newest.spread = {};
    now.outliers = series.before_newest.outliers = {};
    series.newest_level = series.believed_level = value;
    series.expected_level = seen.expected.value;
    if (series.grid.step().known()) regrid(index, series.grid);
  }
  forecast_next(index, series);
  return stored;
}

/// Decides how much of the newest value to believe, and calibrates by that.
void Forecasters::believe(Series& series, const Observation& seen, double value_before) {
  constexpr Spread::Gains kOneStepGains{0.05, 0.1F};
  constexpr double kHandful = 4.5;
  Recent& now = series.now;
  const double error = series.newest_level - series.expected_level;
  const bool handful = now.has_had_fraction == 0 && std::abs(seen.value - seen.expected.value) < kHandful;
  const double believed = now.outliers.believe(error, series.expected_reach,
                                               {.unchanged = seen.value == value_before, .handful = handful});
  if (believed != error) series.believed_level = series.expected_level + believed;
  if (series.expected_ahead == 1)
    now.spread.learn(believed, now.spread.mean_error(), coverage_, kOneStepGains);
}

/// Scores what was forecast for a new slot, and closes the one before.
Point Forecasters::open_slot(Index index, Series& series, std::int64_t ahead, double value, Scoring scoring) {
  constexpr double kUsualChangeGain = 0.002;
  if (!series.grid.step().known()) ahead = 1;
  Outlook outlook(*this, index);
  const Point expected = outlook.at(ahead);
  series.expected_ahead = ahead;
  series.expected_level = to_scale(expected.value, series.scale);
  series.expected_reach = outlook.reach(series.expected_level, ahead);

  const double last_value = history(index).ago(0).value;
  approach(series.now.usual_change, std::abs(value - last_value),
           settling_gain(static_cast<double>(series.count), kUsualChangeGain));
  if (scoring == Scoring::on) {
    const Scorer scorer(scoreboard_, value, series.now.usual_change);
    scorer.score_model(expected);
    scorer.score(Predictor::last_value, last_value);
    scorer.score(Predictor::seasonal_last_value, seasonal_last(outlook, ahead));
    if (is_automatic()) {
      scorer.score(Predictor::window, series.now.window.mean());
      scorer.score(Predictor::linear_decay, series.now.window.linear_decay_mean());
      scorer.score(Predictor::exponential_decay, series.now.decay.mean());
      scorer.score(Predictor::autoregression, outlook.regressed(ahead));
    }
  }
  if (outlook.seat_) close_slot(index, *outlook.seat_, series);
  return expected;
}

double Forecasters::seasonal_last(const Outlook& outlook, std::int64_t ahead) const {
  if (outlook.seat_)
    return seats_.slot_values.view(*outlook.seat_).seasonal_last(outlook.position(ahead).wall_slot);
  const History values = history(outlook.index_);
  const std::int64_t season =
      outlook.step().known() ? std::llround(seasons_for(outlook.step(), settings_->seasons).shorter) : 0;
  return values.ago(season >= ahead && std::cmp_less(season - ahead, values.size()) ? season - ahead : 0)
      .value;
}

/// Learns from the probes that aimed at the newest slot, and makes new ones from there.
void Forecasters::close_slot(Index index, Index seat, const Series& series, std::size_t age) {
  Calibration& calibration = seats_.calibrations.write(seat);
  ErrorShape& shape = seats_.error_shapes.write(seat);
  const Observation& newest = history(index).ago(age);
  const bool usual = !seats_.detectors.read(seat).is_open();
  // An outage says nothing of how far ordinary forecasts miss.
  const bool is_out =
      !usual && seats_.detectors.read(seat).is_silent() && !has_left_normal(seat, series.grid.step());
  if (is_automatic()) seats_.automatic.close_slot(seat);
  if (usual && !std::isnan(newest.expected.value))
    shape.learn_next(to_scale(newest.expected.value, series.scale), series.newest_level);
  for_each_arrival(series.slot, [&](ProbePlace place) {
    if (is_out || !calibration.awaits(place, series.slot)) return;
    shape.learn_ahead(place.band, series.slot, calibration.resolve(place, series.believed_level, coverage_));
    if (is_automatic()) seats_.automatic.learn_probe(seat, place);
  });
  end_incident(index, seat);
  // A series with gaps loses most of its probes, and relies on them for its very next value.
  const auto pay = [&] { return is_automatic() && seats_.automatic.regressions_pay(seat); };
  const std::size_t first_band =
      series.expected_ahead == 1 ? first_sending_band(series.slot, series.count, pay) : 0;
  if (first_band == kBands.size() || is_out) return;
  Outlook outlook(*this, index);
  for_each_departure(series.slot, first_band, [&](ProbePlace place, std::int64_t ahead) {
    const Moment then = outlook.moment(ahead);
    const double value =
        is_automatic() ? outlook.value_of(outlook.with_effects(
                             then, seats_.automatic.make_probe(seat, place, outlook.target(then.position))))
                       : outlook.value(ahead);
    calibration.expect(place, series.slot + ahead, to_scale(value, series.scale));
  });
}

void Forecasters::learn_in_seat(Index index, Index seat, const Series& series, Observation& seen,
                                bool corrects) {
  const double value = seen.value;
  const Position position = series.grid.position(series.slot, settings_->zone);
  if (seats_.regresses()) {
    seats_.autoregressions.learn(seat, seats_.slot_values, position.wall_slot, value, corrects, *settings_);
  } else {
    seats_.slot_values.put(seat, position.wall_slot, value);
  }
  const AutoForecasters::Lesson lesson = monitor(index, seat, series, seen, corrects);
  if (is_automatic()) seats_.automatic.observe(seat, position, lesson, corrects);
}

void Forecasters::forecast_next(Index index, Series& series) {
  Outlook outlook(*this, index);
  if (!is_automatic() || !outlook.seat_) {
    series.next = outlook.point(outlook.value(1), 1);
    return;
  }
  const Moment next = outlook.moment(1);
  double ordinary = seats_.automatic.forecast_next(*outlook.seat_, next.position);
  if (seats_.automatic.is_upset(*outlook.seat_))
    ordinary = seats_.automatic.follow_upset(*outlook.seat_, outlook.target(next.position).normal.level);
  series.next = outlook.point(outlook.value_of(outlook.with_effects(next, ordinary)), 1);
}

void Forecasters::regrid(Index index, Grid grid) {
  Series& series = series_.write(index);
  series.grid = grid;
  drop_checkpoint(index);
  const auto seat = seat_of(index);
  if (seat) seats_.restart(*seat, *settings_, grid.step(), series.scale);
  seatings_.write(index).has_incident = 0;
  seatings_.write(index).ending = Ending::none;

  const History values = history(index);
  const std::size_t count = std::min(values.size(), kMostValuesLearnedAgain);
  for (std::size_t age = count; age-- > 0;) {
    Observation seen = values.ago(age);
    const std::int64_t slot = grid.nearest_slot(seen.ts_ms, settings_->zone);
    const bool first = age + 1 == count;
    const bool corrects = !first && slot <= series.slot;
    if (seat && !first && !corrects) close_slot(index, *seat, series, age + 1);
    if (!corrects) series.slot = slot;
    const bool doubted = seen.anomaly != 0 && !std::isnan(seen.expected.value);
    const double believed =
        doubted ? std::clamp(seen.value, seen.expected.lower, seen.expected.upper) : seen.value;
    series.newest_level = series.believed_level =
        without_spike(values, age, to_scale(believed, series.scale), series.scale);
    if (seat) learn_in_seat(index, *seat, series, seen, corrects);
    forecast_next(index, series);
  }
}

void Forecasters::describe(Report& report) const {
  report.scores = scoreboard_.scores();
  report.counters["anomalies"] = anomalies_;
  report.counters["repairs"] = seats_.automatic.repairs();
}

void Forecasters::reset_report() {
  scoreboard_.reset();
  anomalies_ = 0;
  seats_.automatic.reset_repairs();
}

std::size_t Forecasters::bytes(std::size_t series) const {
  return series * (sizeof(Series) + sizeof(Seating)) + histories_.bytes() + seats_.bytes() +
         calendar_.bytes();
}

std::size_t Forecasters::bytes_to_grow() const {
  const std::size_t seats = seats_.taken();
  if (seats == 0) return 0;
  const std::size_t full_histories =
      (seats + 1) * std::min<std::size_t>(settings_->history, kMostValuesLearnedAgain) * sizeof(Observation);
  return seats_.bytes() / seats + full_histories - std::min(full_histories, histories_.bytes());
}

bool Forecasters::is_consistent(Index index) const {
  if (index >= series_.size() || index >= seatings_.size()) return false;
  const Series& series = series_.read(index);
  if (series.count > 0 && series.oldest >= histories_.size(index)) return false;
  const Seating& seating = seatings_.read(index);
  if (seating.seat == 0) return seating.spare == 0;
  return series.grid.step().known() && seats_.is_consistent(seating.seat - 1) &&
         (seating.spare == 0 ||
          (seating.spare <= checkpoints_.size() && seats_.is_consistent(seating.spare - 1)));
}

void Forecasters::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("forecasters", 2, {.oldest = 1});
  archive(series_, histories_);
  seats_.transfer_tables(archive);
  archive(scoreboard_, anomalies_);
  if (version == 1) return seat_at_own_indices();
  archive(seatings_, checkpoints_, calendar_);
  seats_.transfer_rest(archive);
}

}  // namespace freshet::traffic
