#pragma once

#include <string>
#include <vector>

#include "online_models/traffic/time/grid.hpp"

namespace freshet {
class SettingsReader;
}

namespace freshet::traffic {

/// 35 days of minutes.
constexpr std::int64_t kLongestHorizon = 50'400;
/// A week of five-minute steps: the longest forecast in a record, and the longest season that lags follow.
constexpr std::int64_t kLongestNearHorizon = 2016;
/// Sums of squares of values up to this stay far from overflow.
constexpr double kLargestValue = 1e30;

/// In the order of `method_names()`.
enum class Method { automatic, window, linear_decay, exponential_decay, autoregression };
const std::vector<std::string>& method_names();

enum class Aggregate { none, count, sum, mean, max, last, min, percentile };

enum class Direction { both, down, up };

/// docs/traffic.md describes each.
struct Settings {
  Method method;
  std::uint32_t window;
  double alpha;
  std::vector<std::int32_t> lags;  ///< Empty to follow the seasons.
  double forgetting;

  Step step;  ///< Unknown if it is to be inferred.
  std::optional<std::vector<Step>> seasons;
  Zone zone;
  Aggregate aggregate;
  double percent;  ///< Of a percentile.
  bool counter;
  std::int64_t grace_ms;
  std::int64_t silent_slots;

  std::int64_t publish_steps;
  double interval;
  double lowest;  ///< The `bounds`, as is the next.
  double highest;
  double sensitivity;
  Direction direction;
  std::uint32_t history;
  std::vector<std::string> gauge_series;
  std::uint32_t gauge_limit;
  std::int64_t peak_ahead_ms;

  /// `side` is 1 for above normal, and −1 for below.
  [[nodiscard]] bool watches(int side) const {
    return direction != (side > 0 ? Direction::down : Direction::up);
  }

  static Settings read(SettingsReader& reader);
};

}  // namespace freshet::traffic
