#pragma once

#include <array>
#include <vector>

#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// The lengths of a series' short and long season, in steps, which need not be whole. 0 for none.
using Seasons = std::array<double, 2>;

/// 0 if it is under two steps.
inline double season_in_steps(Step season, Step step) {
  return season.ms >= 2 * step.ms ? static_cast<double>(season.ms) / static_cast<double>(step.ms) : 0;
}

/// Those of `chosen`, in rising order, that span two steps or more; by default of a day, a week and a year.
inline Seasons seasons_for(Step step, const std::optional<std::vector<Step>>& chosen) {
  static const std::vector<Step> within_a_day{{kDayMs}, {kWeekMs}};
  static const std::vector<Step> longer{{kWeekMs}, {kYearMs}};
  Seasons seasons{};
  std::size_t count = 0;
  for (const Step season : chosen ? *chosen : step.ms < kDayMs ? within_a_day : longer) {
    if (const double steps = season_in_steps(season, step); steps > 0) seasons.at(count++) = steps;
  }
  return seasons;
}

}  // namespace freshet::traffic
