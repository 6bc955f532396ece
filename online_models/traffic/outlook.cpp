#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

double Forecasters::Outlook::value(std::int64_t ahead) {
  const Recent& now = series_.now;
  switch (all_.settings_->method) {
    case Method::window:
      return now.window.mean();
    case Method::linear_decay:
      return now.window.linear_decay_mean();
    case Method::exponential_decay:
      return now.decay.mean();
    case Method::autoregression:
      return regressed(ahead);
    case Method::automatic:
      if (seat_) return value_of(all_.seats_.automatic.forecast(*seat_, position(ahead)));
  }
  return all_.history(index_).ago(0).value;
}

/// `auto` forecasts the median, which for whole numbers is one.
double Forecasters::Outlook::value_of(double level) const {
  // Squaring a root may miss a constant by a bit.
  if (level == series_.newest_level) return all_.history(index_).ago(0).value;
  const double value = from_scale(level, series_.scale);
  return series_.now.has_had_fraction != 0 ? value : std::rint(value);
}

double Forecasters::Outlook::regressed(std::int64_t ahead) {
  if (!seat_) return all_.history(index_).ago(0).value;
  if (!path_) path_.emplace(all_.seats_.autoregressions, *seat_, all_.seats_.slot_values.view(*seat_));
  const double value = path_->at(position(ahead).wall_slot);
  return series_.now.has_been_negative == 0 ? std::max(value, 0.0) : value;
}

Reach Forecasters::Outlook::reach(double level, std::int64_t ahead) const {
  // All there is to go by until a forecast has been checked.
  constexpr double kFirstReachPerLevel = 0.25;
  const Spread& spread = series_.now.spread;
  const double guess = kFirstReachPerLevel * std::abs(level);
  const Reach one_step = spread.count() > 0 ? spread.reach(all_.coverage_) : Reach{guess, guess};
  if (ahead == 1) return one_step;
  static constexpr Calibration kUntried{};
  return (seat_ ? all_.seats_.calibrations.read(*seat_) : kUntried).reach(ahead, one_step, all_.coverage_);
}

Point Forecasters::Outlook::point(double value, std::int64_t ahead) const {
  const double floor = series_.now.has_been_negative == 0 ? 0 : -std::numeric_limits<double>::infinity();
  value = std::max(floor, value);
  const double level = to_scale(value, series_.scale);
  const Reach sides = reach(level, ahead);
  Point point{value, std::clamp(from_scale(level - sides.below, series_.scale), floor, value),
              std::max(from_scale(level + sides.above, series_.scale), value)};
  if (all_.is_automatic() && series_.now.has_had_fraction == 0) {
    return {value + 0.0, std::ceil(point.lower) + 0.0, std::floor(point.upper)};  // Adding turns −0 into 0.
  }
  // Further digits of a wide interval mean nothing, and are slow to write.
  if (point.upper - point.lower >= 1) {
    if (all_.is_automatic()) point.value = std::rint(value * kThousandths) / kThousandths;
    point.lower = std::min(std::floor(point.lower * kThousandths) / kThousandths, point.value);
    point.upper = std::max(std::ceil(point.upper * kThousandths) / kThousandths, point.value);
  }
  return point;
}

}  // namespace freshet::traffic
