#pragma once

#include <span>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/floats.hpp"
#include "online_models/traffic/time/seasons.hpp"

namespace freshet::traffic {

/// Kalman filters for a level, a damped slope and a drift (Harvey, "Forecasting, Structural Time Series
/// Models and the Kalman Filter", 1989), weighed by their likelihood. Sixteen settings of their noise each
/// run on the value, its square root and its logarithm; and where the season is short, with and without that.
/// They need few values, so they carry a young series, and any trend. Starts as zero bytes.
class TrendBank {
 public:
  static constexpr int kSettings = 16;

  /// Returns how many floats it needs.
  std::size_t restart(const Seasons& seasons, Step step, Scale scale);
  [[nodiscard]] std::size_t floats() const;
  [[nodiscard]] bool has_season() const { return season_ > 0; }

  [[nodiscard]] double mean_level() const { return now_.mean; }

  /// Whether it looks like a running total.
  [[nodiscard]] bool only_rises() const {
    constexpr double kValuesToTell = 20;
    return now_.has_fallen == 0 && level_ > origin_ && count_ >= kValuesToTell;
  }

  /// Learns the level of a new slot, or corrects that of the newest.
  void observe(Position position, double level, bool corrects, std::span<float> state);
  /// From now on only the filters of the square root run. Beside a strong season, how a series grows matters
  /// little.
  void narrow(std::span<float> state);
  [[nodiscard]] bool is_narrow() const { return is_narrow_ != 0; }
  /// Takes a leap of the level for a fact, and not for an error.
  void move_by(double leap, std::span<float> state);
  [[nodiscard]] double forecast(Position target, std::span<const float> state) const;

 private:
  enum Transform : std::uint8_t { kLevel, kValue, kLogarithm, kTransforms };
  struct Habits {
    float zeros;    // Their recent share.
    float returns;  // The share of other values that a zero has followed.
    float rate;     // The mean rise of the value per slot, over two seasons, and the next over sixteen.
    float lasting_rate;
    double mean;  // Of all levels.
    std::uint64_t has_fallen;
    FRESHET_FIELDS(Habits, zeros, returns, rate, lasting_rate, mean, has_fallen)
  };
  template <class Float>
  class Filters;

  [[nodiscard]] int sets() const { return season_ > 0 ? 2 : 1; }
  [[nodiscard]] int stored_transforms() const { return is_linear_ != 0 ? 1 : kTransforms; }
  [[nodiscard]] int transforms() const { return is_narrow_ != 0 ? 1 : stored_transforms(); }
  [[nodiscard]] Scale scale() const { return is_linear_ != 0 ? Scale::linear : Scale::root; }
  template <class Float>
  [[nodiscard]] Filters<Float> filters(int set, std::span<Float> state) const;
  [[nodiscard]] double transformed(int transform, double level) const;
  [[nodiscard]] double level_of(int transform, double transformed) const;
  void learn_habits(double level);
  void weigh(std::span<float> state) const;
  [[nodiscard]] double with_steady_rise(double level, float ahead) const;

  double origin_;  // The first level, from which all transforms are measured.
  double unit_;    // And its size.
  double count_;
  std::int64_t slot_;
  std::int64_t wall_slot_;
  double previous_level_;
  double level_;
  Habits now_;
  Habits before_newest_;
  float rate_gain_;
  float gap_;  // In slots, before the newest.
  std::uint16_t season_;
  std::uint16_t is_linear_;
  std::uint16_t is_narrow_;
  std::uint16_t weighing_interval_;

  FRESHET_FIELDS(TrendBank, origin_, unit_, count_, slot_, wall_slot_, previous_level_, level_, now_,
                 before_newest_, rate_gain_, gap_, season_, is_linear_, is_narrow_, weighing_interval_)
};

}  // namespace freshet::traffic
