#pragma once

#include <memory>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/scores.hpp"
#include "online_models/traffic/seats.hpp"
#include "online_models/traffic/textbook/moving_averages.hpp"
#include "online_models/traffic/uncertainty/distribution.hpp"
#include "online_models/traffic/uncertainty/outlier_filter.hpp"

namespace freshet::traffic {

struct SlotValue {
  std::int64_t slot;
  std::int64_t ts_ms;
  double value;
};

/// Off for a value that has been scored before.
enum class Scoring { on, off };

/// Learns every series' values, slot by slot, by the chosen method, and forecasts them with intervals.
/// A series' newest slot stays open to correction: what a value changes at once can be undone, and the
/// rest is learned when the next slot begins. For older slots it rewinds, to a checkpoint or to the series'
/// start, and learns again.
///
/// Until a series has a seat, the methods that need one forecast its last value.
class Forecasters {
  struct Series;

 public:
  /// One series' forecasts. It must have a value. Valid until the next change.
  class Outlook {
   public:
    Outlook(const Forecasters& all, Index index)
        : all_(all), index_(index), series_(all.series_.read(index)), seat_(all.seat_of(index)) {}

    /// The other members may be called only if it is known.
    [[nodiscard]] Step step() const { return series_.grid.step(); }
    [[nodiscard]] std::int64_t ts_ms(std::int64_t ahead) const {
      return series_.grid.start_ms(series_.slot + ahead, all_.settings_->zone);
    }
    Point at(std::int64_t ahead) { return ahead == 1 ? series_.next : point(value(ahead), ahead); }
    /// The first slot after `ahead` at a time when the series has values.
    [[nodiscard]] std::int64_t next_open(std::int64_t ahead) const;
    /// In these two, `median` is `at(ahead)`.
    [[nodiscard]] double mean(const Point& median, std::int64_t ahead) const;
    [[nodiscard]] Distribution distribution(const Point& median, std::int64_t ahead) const;
    [[nodiscard]] double quantile(const Distribution& forecast, double share) const;
    /// What would be normal then.
    [[nodiscard]] double normal(std::int64_t ahead) const;
    /// Within the series' bounds, and without digits that mean nothing. It may be a sum over `slots`.
    [[nodiscard]] double tidied(double value, double slots = 1) const;

   private:
    friend Forecasters;

    [[nodiscard]] Position position(std::int64_t ahead) const {
      return series_.grid.position(series_.slot + ahead, all_.settings_->zone);
    }
    [[nodiscard]] Moment moment(std::int64_t ahead) const {
      return all_.moment_of(series_.grid, series_.slot + ahead, all_.seatings_.read(index_).name_hash);
    }
    [[nodiscard]] AutoForecasters::Target target(Position position) const;
    [[nodiscard]] double with_effects(const Moment& moment, double ordinary) const;
    [[nodiscard]] double level(std::int64_t ahead) const;
    /// A running total's newest value, or else −∞.
    [[nodiscard]] double floor() const;
    [[nodiscard]] double bounded(double value, double slots = 1) const;
    double value(std::int64_t ahead);
    [[nodiscard]] double value_of(double level) const;
    double regressed(std::int64_t ahead);
    [[nodiscard]] Reach reach(double level, std::int64_t ahead) const;
    [[nodiscard]] Point point(double value, std::int64_t ahead) const;

    const Forecasters& all_;
    Index index_;
    const Series& series_;
    std::optional<Index> seat_;
    std::optional<Autoregressions::Path> path_;
  };

  explicit Forecasters(std::shared_ptr<const Settings> settings);

  /// Names a series, which has no value at first.
  void add(Index index, std::string_view name);
  void remove(Index index);
  /// Starts loading what learning the next slot will need.
  void prefetch(Index index) const;

  /// Learns the value of `slot`, or corrects it if it is the newest. Without a grid, slots just count up.
  const Observation& learn(Index index, const SlotValue& next, Scoring scoring);
  /// Starts again on another grid, from the values in the history.
  void regrid(Index index, Grid grid);
  void shift_grid(Index index, std::int64_t by_ms) { series_.write(index).grid.shift(by_ms); }

  [[nodiscard]] bool has_seat(Index index) const { return seatings_.read(index).seat != 0; }
  /// For a series with a grid. The seat learns the history.
  void take_seat(Index index);
  /// There is no room for its seat, so it keeps a short history too.
  void cramp(Index index) { seatings_.write(index).cramped = 1; }

  /// These are in corrections.cpp.
  /// Learns values for any slots, in rising order, of a series with a grid. Returns each as it now stands.
  std::vector<Observation> amend(Index index, std::span<const SlotValue> changes);
  /// Ask before each `learn`. It also drops a checkpoint that has become too old.
  bool wants_checkpoint(Index index, const SlotValue& next);
  void take_checkpoint(Index index);
  /// Whether `slot` lies in a long gap before the newest value, which can be retracted.
  [[nodiscard]] bool has_leapt_over(Index index, std::int64_t slot) const;
  SlotValue retract(Index index);

  /// These are in monitoring.cpp.
  [[nodiscard]] bool has_open_incident(Index index) const { return seatings_.read(index).has_incident != 0; }
  [[nodiscard]] bool is_below_normal(Index index) const;
  /// Newest first.
  [[nodiscard]] std::vector<Incident> incidents(Index index) const;
  /// The start of the one that a slot belongs to.
  [[nodiscard]] std::optional<std::int64_t> incident_of(Index index, const Observation& seen) const;
  /// Takes the open incident for the new normal.
  void accept(Index index);

  [[nodiscard]] const Calendar& calendar() const { return calendar_; }
  Calendar& calendar() { return calendar_; }
  [[nodiscard]] NamedEffects::Summary effect_of(Index index, std::uint64_t name_hash) const;
  /// In slots, or 0 for none.
  [[nodiscard]] double cycle_length(Index index) const;

  [[nodiscard]] const Grid& grid(Index index) const { return series_.read(index).grid; }
  [[nodiscard]] std::int64_t newest_slot(Index index) const { return series_.read(index).slot; }
  /// How many slots have had a value.
  [[nodiscard]] std::uint64_t count(Index index) const { return series_.read(index).count; }
  [[nodiscard]] History history(Index index) const {
    return {histories_.read(index), series_.read(index).oldest};
  }

  /// Adds the scores and counters.
  void describe(Report& report) const;
  void reset_report();
  [[nodiscard]] std::size_t bytes(std::size_t series) const;
  /// What one more seat would take, and the seated series' histories once they are full.
  [[nodiscard]] std::size_t bytes_to_grow() const;
  void transfer(Archive& archive);
  /// Whether a loaded series has every table that its method reads, at the size that it expects.
  [[nodiscard]] bool is_consistent(Index index) const;

 private:
  /// Bounds the work of one event, however long a history is kept.
  static constexpr std::size_t kMostValuesLearnedAgain = 500;
  /// A value that skips more slots than this may have a wrong time.
  static constexpr std::int64_t kLongLeap = 8;
  /// After a correction more are expected, for this many times as long as one may be late.
  static constexpr std::int64_t kWaryWindows = 4;

  /// What a correction undoes.
  struct Recent {
    SlidingWindow window;
    ExponentialDecay decay;
    Spread spread;  // One step ahead.
    OutlierFilter outliers;
    double usual_change;
    std::uint32_t has_been_negative;
    std::uint32_t has_had_fraction;
    FRESHET_FIELDS(Recent, window, decay, spread, outliers, usual_change, has_been_negative, has_had_fraction)
  };
  struct Series {
    Grid grid;
    std::int64_t slot;
    std::uint64_t count;
    Point next;
    double newest_level;  // On `scale`, as are the next three.
    double believed_level;
    double expected_level;
    Reach expected_reach;
    std::int64_t expected_ahead;
    Scale scale;
    std::uint32_t oldest;  // In the history.
    Recent now;
    Recent before_newest;

    /// Leap after leap is just how some series come.
    [[nodiscard]] bool leaps_to(std::int64_t target) const {
      return target - slot > kLongLeap && expected_ahead <= kLongLeap;
    }
    FRESHET_LAYOUT(Series, 0, 908359, grid, slot, count, next, newest_level, believed_level, expected_level,
                   expected_reach, expected_ahead, scale, oldest, now, before_newest)
  };

  /// How the newest slot has ended an incident. It takes effect when the slot is past correction.
  enum class Ending : std::uint16_t { none, lasted, recovered };
  struct Seating {
    Index seat;                   // One more than its index, or 0 for none.
    Index spare;                  // Likewise: the seat of its checkpoint.
    std::int64_t corrected_slot;  // The newest when it was last corrected.
    std::uint64_t name_hash;
    std::uint32_t cramped;
    std::uint16_t has_incident;  // An open one, so that a scrape need not look into every seat.
    Ending ending;
    FRESHET_LAYOUT(Seating, 0, 204215, seat, spare, corrected_slot, name_hash, cramped, has_incident, ending)
  };

  [[nodiscard]] bool is_automatic() const { return seats_.is_automatic(); }
  [[nodiscard]] std::optional<Index> seat_of(Index index) const {
    const Index seat = seatings_.read(index).seat;
    return seat == 0 ? std::nullopt : std::optional(seat - 1);
  }
  [[nodiscard]] std::size_t history_capacity(Index index) const;
  [[nodiscard]] double seasonal_last(const Outlook& outlook, std::int64_t ahead) const;

  Point open_slot(Index index, Series& series, std::int64_t ahead, double value, Scoring scoring);
  void believe(Series& series, const Observation& seen, double value_before);
  /// `age` is the newest slot's place in the history.
  void close_slot(Index index, Index seat, const Series& series, std::size_t age = 0);
  void learn_in_seat(Index index, Index seat, const Series& series, Observation& seen, bool corrects);
  void forecast_next(Index index, Series& series);

  [[nodiscard]] Moment moment_of(const Grid& grid, std::int64_t slot, std::uint64_t name_hash) const;
  AutoForecasters::Lesson monitor(Index index, Index seat, const Series& series, Observation& seen,
                                  bool corrects);
  /// Whether it has been in an incident for so long that its normal says nothing of what comes next.
  [[nodiscard]] bool has_left_normal(Index seat, Step step) const {
    return seats_.detectors.read(seat).slots_open() * static_cast<double>(step.ms) > 3 * kDayMs;
  }
  void end_incident(Index index, Index seat);
  void accept_in_seat(Index index, Index seat);

  [[nodiscard]] bool may_be_corrected(Index index, const SlotValue& next) const;
  /// Null unless it has one, and the history still holds all that came since.
  [[nodiscard]] const Series* checkpoint(Index index) const;
  void drop_checkpoint(Index index);
  [[nodiscard]] bool can_restart(Index index) const;
  /// Goes back to the checkpoint or to the start. Returns what has to be learned again.
  std::vector<SlotValue> rewind(Index index, bool to_checkpoint);
  Observation patch(Index index, const SlotValue& change);
  void recall_averages(Index index);

  /// In migrations/.
  void seat_at_own_indices();
  void seed_normal(Index index);

  std::shared_ptr<const Settings> settings_;
  Coverage coverage_;
  Rows<Series> series_;
  Lists<Observation> histories_;
  Rows<Seating> seatings_;
  Calendar calendar_;
  Seats seats_;
  Rows<Series> checkpoints_;  // By their seats.
  Scoreboard scoreboard_ = make_scoreboard();
  std::uint64_t anomalies_ = 0;
};

}  // namespace freshet::traffic
