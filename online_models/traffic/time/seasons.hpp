#pragma once

#include <vector>

#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// The lengths of a series' seasons, in steps, which need not be whole. 0 for none.
struct Seasons {
  double hour = 0;  ///< That of scheduled jobs.
  double shorter = 0;
  double longer = 0;
};

/// Those of `chosen`, at most two in rising order, that span two steps or more. By default those of an hour,
/// a day and a week; or for daily and longer steps, of a week and a year.
inline Seasons seasons_for(Step step, const std::optional<std::vector<Step>>& chosen) {
  static const std::vector<Step> within_a_day{{kDayMs}, {kWeekMs}};
  static const std::vector<Step> beyond{{kWeekMs}, {kYearMs}};
  const auto in_steps = [&](Step season) {
    return season.ms >= 2 * step.ms ? static_cast<double>(season.ms) / static_cast<double>(step.ms) : 0;
  };
  const std::vector<Step>& usual = step.ms < kDayMs ? within_a_day : beyond;
  Seasons seasons{.hour = chosen ? 0 : in_steps({kHourMs})};
  for (const Step season : chosen ? *chosen : usual) {
    (seasons.shorter == 0 ? seasons.shorter : seasons.longer) = in_steps(season);
  }
  return seasons;
}

}  // namespace freshet::traffic
