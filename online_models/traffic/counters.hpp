#pragma once

#include <optional>

#include "online_models/core/archive.hpp"
#include "online_models/core/lists.hpp"
#include "online_models/traffic/time/lateness.hpp"

namespace freshet::traffic {

/// Turns the readings of cumulative counters, in any order, into their increases.
class Counters {
 public:
  struct Increase {
    std::int64_t ts_ms;
    double amount;  ///< Since the reading before. After a gap, its share of that.
    double change;  ///< How much of `amount` has not been reported before.
    bool doubtful;  ///< The counter began or was reset, so there may have been more.
  };
  /// Of a reading, and of the one after it.
  struct Increases {
    Increase own;
    std::optional<Increase> next;
  };

  /// What came before the oldest reading that is kept cannot be placed.
  [[nodiscard]] bool is_too_late(Index index, std::int64_t ts_ms) const {
    const auto readings = readings_.read(index);
    return !readings.empty() && ts_ms < readings.front().ts_ms;
  }

  /// It replaces a reading that is less than `same_ms` before it.
  Increases add(Index index, std::int64_t ts_ms, double value, Step step, std::int64_t same_ms);

  void remove(Index index) { readings_.clear(index); }
  [[nodiscard]] std::size_t bytes() const { return readings_.bytes(); }
  void transfer(Archive& archive) { archive(readings_); }

 private:
  struct Reading {
    std::int64_t ts_ms;
    double value;
    double reported;
    FRESHET_LAYOUT(Reading, 0, 740437, ts_ms, value, reported)
  };

  static Increase report(std::span<Reading> readings, std::size_t place, Step step);

  Lists<Reading> readings_;  // In order of time, as far back as a late one may go.
};

}  // namespace freshet::traffic
