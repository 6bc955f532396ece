#pragma once

#include "online_models/traffic/calendar/calendar.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// How one series has departed from the ordinary on the days of one name, hour by hour.
struct NamedEffect {
  static constexpr std::size_t kHours = 24;
  struct Hour {
    float departure;  ///< A sum, in which older days count less, as are the next two.
    float size;
    float days;
    FRESHET_FIELDS(Hour, departure, size, days)
  };

  std::uint64_t name_hash;  ///< 0 for all named days together.
  std::int64_t newest_hour;
  std::uint32_t on_weekend;  ///< A holiday changes a Sunday less than a Monday.
  std::uint32_t days;
  double value;  ///< The mean of its slots, and the next of what they would have been.
  double ordinary;
  double slots;
  std::array<Hour, kHours> hours;
  FRESHET_LAYOUT(NamedEffect, 0, 112295, name_hash, newest_hour, on_weekend, days, value, ordinary, slots,
                 hours)
};

/// What to expect of a named slot, in multiples of the Normal's `size_at`.
struct NamedDepth {
  float depth = 0;
  float lowest = 0;  ///< As such days have been.
  float highest = 0;
  bool known = false;  ///< Whether the series has met the name.
};

/// Each seat's effects of the names that it has met.
class NamedEffects {
 public:
  struct Summary {
    double value = 0;
    double ordinary = 0;
    std::uint32_t days = 0;
  };
  /// A slot's level beside what was expected of an ordinary day.
  struct Outcome {
    double level;
    double ordinary;
    double size;
    Scale scale;
  };

  /// `noise` is the series' usual error, in the same multiples.
  [[nodiscard]] NamedDepth expect(Index seat, const Occasion& occasion, std::int64_t wall_ms,
                                  float noise) const;
  void learn(Index seat, const Occasion& occasion, std::int64_t wall_ms, const Outcome& outcome);
  /// Over all hours and weekdays.
  [[nodiscard]] Summary summary(Index seat, std::uint64_t name_hash) const;

  Lists<NamedEffect> lists;

 private:
  static constexpr std::size_t kMostPerSeat = 128;

  [[nodiscard]] const NamedEffect* find(Index seat, std::uint64_t name_hash, bool on_weekend) const;
  NamedEffect& find_or_add(Index seat, std::uint64_t name_hash, bool on_weekend);
};

}  // namespace freshet::traffic
