#include "online_models/traffic/uncertainty/distribution.hpp"

#include <Eigen/Core>

namespace freshet::traffic {
namespace {

/// The slots' own errors.
struct Contenders {
  explicit Contenders(Eigen::Index count)
      : levels(count), below(count), above(count), worths(count), chances(count) {}

  /// The level that the highest of them stays below with the chance `share`.
  [[nodiscard]] double quantile_of_highest(double share) const {
    constexpr int kHalvings = 24;
    constexpr double kFurthest = 30;
    double low = (chances < 1).select(0, levels - kFurthest * below).maxCoeff();
    double high = (levels + kFurthest * above).maxCoeff();
    for (int halving = 0; halving < kHalvings; ++halving) {
      const double middle = (low + high) / 2;
      const Eigen::ArrayXd distances =
          ((middle - levels) / ((levels > middle).select(below, above) + kNegligible))
              .min(kFurthest)
              .max(-kFurthest);
      const auto odds = (distances + bell.cubic() * distances.cube()).min(kFurthest).max(-kFurthest).exp();
      const double log_chance = (worths * (1 - chances / (1 + odds)).log()).sum();
      (log_chance < std::log(share) ? low : high) = middle;
    }
    return low == 0 ? 0 : (low + high) / 2;
  }

  Eigen::ArrayXd levels;
  Eigen::ArrayXd below;
  Eigen::ArrayXd above;
  Eigen::ArrayXd worths;  ///< Each is worth so much of an independent one.
  Eigen::ArrayXd chances;
  Bell bell{};
};

}  // namespace

/// The cubic's one real root.
double Bell::distance(double share) const {
  const double log_odds = std::log(share / (1 - share));
  if (lightness == 0) return log_odds;
  const double unit = 2 / std::sqrt(3 * cubic());
  return unit * std::sinh(std::asinh(3 * log_odds / unit) / 3);
}

double Distribution::quantile(double share) const {
  if (share <= 1 - chance) return 0;
  const double distance = bell.distance(chance == 1 ? share : (share - 1 + chance) / chance);
  return from_scale(level + (distance < 0 ? below : above) * distance, scale);
}

/// Each slot's error has a part that it shares with the others, which adds up, and one of its own, which adds
/// up in squares.
Point total_of(std::span<const Distribution> slots, double interval) {
  constexpr float kReachPerLean = 2.5F;
  constexpr float kReachPerDeviation = 2;
  // Neighbouring probes show less of it than a whole span has.
  constexpr float kSharedUnderstated = 1.5F;
  double mean = 0;
  double shared = 0;
  double own = 0;
  double below = 0;
  double above = 0;
  double skew = 0;
  double none = 1;  // The chance that nothing comes.
  const double tail = (1 - interval) / 2;
  for (const Distribution& slot : slots) {
    const double lower = slot.point.lower == slot.point.value
                             ? slot.point.lower
                             : std::max(slot.quantile(tail), slot.point.lower - 1);
    const double upper = std::max(slot.point.upper, std::min(slot.quantile(1 - tail), slot.point.upper + 1));
    // Demand that is mostly nil may have an interval that is nil too.
    const double least_reach = slot.chance < 1
                                   ? kReachPerDeviation * slot.mean * std::sqrt(1 / slot.chance - 1)
                                   : kReachPerLean * std::abs(slot.mean - slot.point.value);
    const double reach = std::max((upper - lower) / 2, least_reach);
    none *= slot.chance < 1 ? 1 - slot.chance : slot.point.upper == 0 ? 1 : 0;
    mean += slot.mean;
    shared += std::sqrt(slot.correlation) * reach;
    own += (1 - slot.correlation) * reach * reach;
    below += std::max(slot.mean - lower, 0.0);
    above += std::max(lower + 2 * reach - slot.mean, 0.0);
    skew += slot.mean - slot.point.value;
  }
  if (below + above == 0) return {mean, mean, mean};
  // The more independent parts a sum has, the less it leans.
  const double reach = std::sqrt(kSharedUnderstated * shared * shared + own);
  const double lean = std::min(2 * reach / (below + above), 1.0);
  const double tilt = lean * (above - below) / (above + below);
  const double median = none >= 0.5 ? 0 : mean - lean * lean * skew;
  return {median, none >= tail ? 0 : std::min(mean - reach * (1 - tilt), median),
          std::max(mean + reach * (1 + tilt), median)};
}

/// The slots' own errors make the peak higher than any median. The shared one moves it as a whole.
Point peak_of(std::span<const Distribution> slots, double interval) {
  Contenders own(std::ssize(slots));
  for (Eigen::Index i = 0; i < std::ssize(slots); ++i) {
    const double share = std::sqrt(1 - slots[i].correlation);
    own.levels[i] = slots[i].level;
    own.below[i] = share * slots[i].below;
    own.above[i] = share * slots[i].above;
    own.worths[i] = std::min(slots[i].novelty / (share * share + kNegligible), 1.0);
    own.chances[i] = slots[i].chance;
  }
  Eigen::Index highest = 0;
  (own.levels + own.above).maxCoeff(&highest);
  const Distribution& top = slots[highest];
  own.worths[highest] = 1;
  own.bell = top.bell;
  const double tail = (1 - interval) / 2;
  const double median = own.quantile_of_highest(0.5);
  const double shared = top.chance < 1 ? 0 : top.bell.distance(1 - tail) * std::sqrt(top.correlation);
  const double down = std::hypot(median - own.quantile_of_highest(tail), shared * top.below);
  const double up = std::hypot(own.quantile_of_highest(1 - tail) - median, shared * top.above);
  return {from_scale(median, top.scale), from_scale(median - down, top.scale),
          from_scale(median + up, top.scale)};
}

}  // namespace freshet::traffic
