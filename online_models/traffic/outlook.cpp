#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

std::int64_t Forecasters::Outlook::next_open(std::int64_t ahead) const {
  if (!seat_ || !all_.is_automatic() || !all_.seats_.baselines.ever_closes(*seat_)) return ahead + 1;
  // Closed times are known by the quarter of an hour.
  const std::int64_t leap = std::max<std::int64_t>(kHourMs / 4 / step().ms, 1);
  const auto is_closed = [&](std::int64_t steps) {
    const std::int64_t start_ms = ts_ms(steps);
    return all_.seats_.baselines.is_closed(*seat_, start_ms + all_.settings_->zone.offset_ms(start_ms));
  };
  std::int64_t closed = ahead;
  std::int64_t open = ahead + 1;
  for (; is_closed(open); open += leap) {
    if ((open - ahead) * step().ms > kWeekMs) return ahead + 1;
    closed = open;
  }
  while (open - closed > 1) (is_closed((open + closed) / 2) ? closed : open) = (open + closed) / 2;
  return open;
}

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
      if (seat_) return value_of(level(ahead));
  }
  return all_.history(index_).ago(0).value;
}

AutoForecasters::Target Forecasters::Outlook::target(Position position) const {
  const Baselines& baselines = all_.seats_.baselines;
  if (all_.has_left_normal(*seat_, step())) return {position, {series_.newest_level, series_.newest_level}};
  return {position, baselines.outline(*seat_, position)};
}

double Forecasters::Outlook::with_effects(const Moment& moment, double ordinary) const {
  const Baselines& baselines = all_.seats_.baselines;
  return ordinary + baselines.shift(*seat_, baselines.effects(*seat_, moment), ordinary);
}

double Forecasters::Outlook::level(std::int64_t ahead) const {
  constexpr float kTimesItsAge = 2;
  constexpr float kHoursAtLeast = 3;
  const Moment then = moment(ahead);
  double ordinary = all_.seats_.automatic.forecast(*seat_, target(then.position));
  if (const Detector& detector = all_.seats_.detectors.read(*seat_);
      detector.is_open() && step().ms < kDayMs) {
    // An incident lasts, as a rule, about as long again as it has.
    const double times =
        static_cast<double>(ahead - 1) /
        (kTimesItsAge * detector.slots_open() + kHoursAtLeast * kHourMs / static_cast<double>(step().ms));
    ordinary = std::lerp(all_.seats_.baselines.outline(*seat_, then.position).lasting, ordinary,
                         1 / (1 + times * times * times * times));
  }
  return with_effects(then, ordinary);
}

double Forecasters::Outlook::normal(std::int64_t ahead) const {
  if (!seat_) return all_.history(index_).ago(0).value;
  const Moment then = moment(ahead);
  return tidied(from_scale(with_effects(then, all_.seats_.baselines.outline(*seat_, then.position).level),
                           series_.scale));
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

double Forecasters::Outlook::floor() const {
  return seat_ && all_.is_automatic() && all_.seats_.automatic.only_rises(*seat_)
             ? all_.history(index_).ago(0).value
             : -std::numeric_limits<double>::infinity();
}

double Forecasters::Outlook::bounded(double value, double slots) const {
  const Settings& settings = *all_.settings_;
  return std::clamp(series_.now.has_been_negative == 0 ? std::max(value, 0.0) : value,
                    slots * settings.lowest, slots * settings.highest);
}

/// Further digits mean nothing, and are slow to write.
double Forecasters::Outlook::tidied(double value, double slots) const {
  constexpr double kLeastForThousandths = 0.1;
  const Spread& spread = series_.now.spread;
  const double error =
      spread.mean_error() * (series_.scale == Scale::root ? 2 * std::abs(series_.newest_level) : 1);
  const double newest = all_.history(index_).ago(0).value;
  if (error >= kLeastForThousandths || series_.now.has_had_fraction == 0)
    return bounded(std::rint(value * kThousandths) / kThousandths + 0.0, slots);
  return bounded(std::abs(value - newest) <= 4 * std::numeric_limits<double>::epsilon() * std::abs(newest)
                     ? newest
                     : value,
                 slots);
}

Point Forecasters::Outlook::point(double value, std::int64_t ahead) const {
  const double least = floor();
  if (std::isfinite(least)) value = std::max(value, ahead == 1 ? least : series_.next.value);
  value = bounded(value);
  const double level = to_scale(value, series_.scale);
  const Reach sides = reach(level, ahead);
  Point point{value, std::min(std::max(from_scale(level - sides.below, series_.scale), least), value),
              std::max(from_scale(level + sides.above, series_.scale), value)};
  if (all_.is_automatic() && series_.now.has_had_fraction == 0) {
    // Adding turns −0 into 0.
    point = {value + 0.0, std::min(std::ceil(point.lower), value) + 0.0,
             std::max(std::floor(point.upper), value)};
  } else if (point.upper - point.lower >= 1) {
    // Further digits of a wide interval mean nothing, and are slow to write.
    if (all_.is_automatic()) point.value = std::rint(value * kThousandths) / kThousandths;
    point.lower = std::min(std::floor(point.lower * kThousandths) / kThousandths, point.value);
    point.upper = std::max(std::ceil(point.upper * kThousandths) / kThousandths, point.value);
  }
  return {bounded(point.value), bounded(point.lower), bounded(point.upper)};
}

double Forecasters::Outlook::mean(const Point& median, std::int64_t ahead) const {
  if (!seat_ || !all_.is_automatic() || all_.seats_.detectors.read(*seat_).is_open()) return median.value;
  const ErrorShape& shape = all_.seats_.error_shapes.read(*seat_);
  const double error = ahead == 1 ? 0 : all_.seats_.calibrations.read(*seat_).mean_error(ahead);
  return tidied(shape.mean_value(to_scale(median.value, series_.scale), error, series_.scale));
}

Distribution Forecasters::Outlook::distribution(const Point& median, std::int64_t ahead) const {
  const double level = to_scale(median.value, series_.scale);
  const Reach sides = reach(level, ahead);
  const double share = all_.settings_->interval;
  const Reach next = reach(level, 1);
  const double growth = (sides.below + sides.above + kNegligible) / (next.below + next.above + kNegligible);
  const Bell bell{seat_ ? all_.seats_.detectors.read(*seat_).noise().tail(1).lightness() : 0};
  const double edge = bell.distance((1 + share) / 2);
  Distribution forecast{.point = median,
                        .mean = mean(median, ahead),
                        .level = level,
                        .below = sides.below / edge,
                        .above = sides.above / edge,
                        .correlation = seat_ ? all_.seats_.error_shapes.read(*seat_).correlation(ahead) : 1,
                        .novelty = std::min(1 / (growth * growth), 1.0),
                        .scale = series_.scale,
                        .bell = bell};
  if (series_.scale == Scale::root && level == 0 && forecast.mean > 0)
    all_.seats_.error_shapes.read(*seat_).describe_after_nil(forecast);
  return forecast;
}

double Forecasters::Outlook::quantile(const Distribution& forecast, double share) const {
  const double tail = (1 - all_.settings_->interval) / 2;
  const Point& point = forecast.point;
  double value = bounded(std::max(forecast.quantile(share), floor()));
  if (all_.is_automatic() && series_.now.has_had_fraction == 0)
    value = bounded(share < 0.5 ? std::ceil(value - 1e-9) : std::floor(value + 1e-9)) + 0.0;
  // Rounding must not put it on the wrong side of the median or the interval.
  if (share <= tail) return std::min(tidied(value), point.lower);
  if (share >= 1 - tail) return std::max(tidied(value), point.upper);
  return share == 0.5  ? point.value
         : share < 0.5 ? std::clamp(tidied(value), point.lower, point.value)
                       : std::clamp(tidied(value), point.value, point.upper);
}

}  // namespace freshet::traffic
