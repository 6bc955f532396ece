#pragma once

#include <memory>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/automatic/auto_forecasters.hpp"
#include "online_models/traffic/scores.hpp"
#include "online_models/traffic/textbook/autoregression.hpp"
#include "online_models/traffic/textbook/moving_averages.hpp"
#include "online_models/traffic/uncertainty/alarm.hpp"
#include "online_models/traffic/uncertainty/calibration.hpp"

namespace freshet::traffic {

/// Learns every series' values, slot by slot, by the chosen method, and forecasts them with intervals.
/// A series' newest slot stays open to correction: what a value changes at once can be undone, and the
/// rest is learned when the next slot begins.
class Forecasters {
  struct Series;

 public:
  /// One series' forecasts. It must have a value. Valid until the next change.
  class Outlook {
   public:
    Outlook(const Forecasters& all, Index index)
        : all_(all), index_(index), series_(all.series_.read(index)) {}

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
    std::optional<Autoregressions::Path> path_;
  };

  explicit Forecasters(std::shared_ptr<const Settings> settings);

  /// Makes `index` a series with no value.
  void add(Index index);
  void remove(Index index);
  /// Starts loading what learning the next slot will need.
  void prefetch(Index index) const;

  /// Learns the value of `slot`, or corrects it if it is the newest. Without a grid, slots just count up.
  const Observation& learn(Index index, std::int64_t slot, std::int64_t ts_ms, double value);
  /// Starts again on another grid, from the values in the history.
  void regrid(Index index, const Grid& grid);
  void shift_grid(Index index, std::int64_t by_ms) { series_.write(index).grid.shift(by_ms); }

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
  void transfer(Archive& archive);
  /// Whether a loaded series has every table that its method reads, at the size that it expects.
  [[nodiscard]] bool is_consistent(Index index) const;

 private:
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
    FRESHET_LAYOUT(Series, 0, 889799, grid, slot, count, next, newest_level, believed_level, expected_level,
                   expected_reach, expected_ahead, scale, oldest, now, before_newest)
  };

  [[nodiscard]] bool is_automatic() const { return settings_->method == Method::automatic; }
  [[nodiscard]] bool regresses() const {
    return is_automatic() || settings_->method == Method::autoregression;
  }

  Point open_slot(Index index, Series& series, std::int64_t ahead, double value);
  void judge(Series& series, Observation& seen, double value_before);
  void close_slot(Index index, const Series& series);
  void learn_on_grid(Index index, Series& series, double value, bool corrects);
  void forecast_next(Index index, Series& series);

  std::shared_ptr<const Settings> settings_;
  Coverage coverage_;
  Rows<Series> series_;
  Lists<Observation> histories_;
  Rows<Calibration> calibrations_;
  SlotValues slot_values_;
  Autoregressions autoregressions_;
  AutoForecasters automatic_;
  Scoreboard scoreboard_ = make_scoreboard();
  std::uint64_t anomalies_ = 0;
};

}  // namespace freshet::traffic
