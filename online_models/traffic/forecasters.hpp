#pragma once

#include <memory>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/scores.hpp"
#include "online_models/traffic/seats.hpp"
#include "online_models/traffic/textbook/moving_averages.hpp"
#include "online_models/traffic/uncertainty/alarm.hpp"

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

   private:
    friend Forecasters;

    [[nodiscard]] Position position(std::int64_t ahead) const {
      return series_.grid.position(series_.slot + ahead, all_.settings_->zone);
    }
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

  /// Makes `index` a series with no value.
  void add(Index index);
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
    Alarm alarm;
    double usual_change;
    std::uint32_t has_been_negative;
    std::uint32_t has_had_fraction;
    FRESHET_FIELDS(Recent, window, decay, spread, alarm, usual_change, has_been_negative, has_had_fraction)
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
    FRESHET_LAYOUT(Series, 0, 889799, grid, slot, count, next, newest_level, believed_level, expected_level,
                   expected_reach, expected_ahead, scale, oldest, now, before_newest)
  };

  struct Seating {
    Index seat;                   // One more than its index, or 0 for none.
    Index spare;                  // Likewise: the seat of its checkpoint.
    std::int64_t corrected_slot;  // The newest when it was last corrected.
    std::uint64_t cramped;
    FRESHET_LAYOUT(Seating, 0, 333669, seat, spare, corrected_slot, cramped)
  };

  [[nodiscard]] bool is_automatic() const { return seats_.is_automatic(); }
  [[nodiscard]] std::optional<Index> seat_of(Index index) const {
    const Index seat = seatings_.read(index).seat;
    return seat == 0 ? std::nullopt : std::optional(seat - 1);
  }
  [[nodiscard]] std::size_t history_capacity(Index index) const;
  [[nodiscard]] double seasonal_last(const Outlook& outlook, std::int64_t ahead) const;

  Point open_slot(Index index, Series& series, std::int64_t ahead, double value, Scoring scoring);
  void judge(Series& series, Observation& seen, double value_before);
  void close_slot(Index index, Index seat, const Series& series);
  void learn_in_seat(Index seat, Series& series, double value, bool corrects);
  void forecast_next(Index index, Series& series);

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

  std::shared_ptr<const Settings> settings_;
  Coverage coverage_;
  Rows<Series> series_;
  Lists<Observation> histories_;
  Rows<Seating> seatings_;
  Seats seats_;
  Rows<Series> checkpoints_;  // By their seats.
  Scoreboard scoreboard_ = make_scoreboard();
  std::uint64_t anomalies_ = 0;
};

}  // namespace freshet::traffic
