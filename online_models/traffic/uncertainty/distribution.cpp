#include "online_models/traffic/uncertainty/distribution.hpp"

#include <Eigen/Core>

namespace freshet::traffic {
namespace {

double logit(double share) { return std::log(share / (1 - share)); }

/// The level that the highest of the slots stays below with the chance `share`. Each is worth so much of an
/// independent one.
double quantile_of_highest(const Eigen::ArrayXd& levels, const Eigen::ArrayXd& below,
                           const Eigen::ArrayXd& above, const Eigen::ArrayXd& worths, double share) {
  constexpr int kHalvings = 24;
  constexpr double kFurthest = 30;
  double low = (levels - kFurthest * below).maxCoeff();
  double high = (levels + kFurthest * above).maxCoeff();
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (low + high) / 2;
    const Eigen::ArrayXd distances =
        (levels - middle) / ((levels > middle).select(below, above) + kNegligible);
    const double log_chance = -(worths * (1 + distances.min(kFurthest).max(-kFurthest).exp()).log()).sum();
    (log_chance < std::log(share) ? low : high) = middle;
  }
  return (low + high) / 2;
}

}  // namespace

/// Each slot's error has a part that it shares with the others, which adds up, and one of its own, which adds
/// up in squares.
Point total_of(std::span<const Distribution> slots, double interval) {
  constexpr float kReachPerLean = 2.5F;
  // Neighbouring probes show less of it than a whole span has.
  constexpr float kSharedUnderstated = 1.5F;
  double mean = 0;
  double shared = 0;
  double own = 0;
  double below = 0;
  double above = 0;
  double skew = 0;
  const double tail = (1 - interval) / 2;
  for (const Distribution& slot : slots) {
    const double lower = slot.point.lower == slot.point.value
                             ? slot.point.lower
                             : std::max(slot.quantile(tail), slot.point.lower - 1);
    const double upper = std::max(slot.point.upper, std::min(slot.quantile(1 - tail), slot.point.upper + 1));
    // Demand that is mostly nil may have an interval that is nil too.
    const double reach =
        std::max((upper - lower) / 2, kReachPerLean * std::abs(slot.mean - slot.point.value));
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
  const double median = mean - lean * lean * skew;
  return {median, std::min(mean - reach * (1 - tilt), median), std::max(mean + reach * (1 + tilt), median)};
}

/// The slots' own errors make the peak higher than any median. The shared one moves it as a whole.
Point peak_of(std::span<const Distribution> slots, double interval) {
  const auto count = std::ssize(slots);
  Eigen::ArrayXd levels(count);
  Eigen::ArrayXd below(count);
  Eigen::ArrayXd above(count);
  Eigen::ArrayXd worths(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    const double own = std::sqrt(1 - slots[i].correlation);
    levels[i] = slots[i].level;
    below[i] = own * slots[i].below;
    above[i] = own * slots[i].above;
    worths[i] = std::min(slots[i].novelty / (own * own + kNegligible), 1.0);
  }
  Eigen::Index highest = 0;
  (levels + above).maxCoeff(&highest);
  worths[highest] = 1;
  const double tail = (1 - interval) / 2;
  const double median = quantile_of_highest(levels, below, above, worths, 0.5);
  const Distribution& top = slots[highest];
  const double shared = logit(1 - tail) * std::sqrt(top.correlation);
  const double down =
      std::hypot(median - quantile_of_highest(levels, below, above, worths, tail), shared * top.below);
  const double up =
      std::hypot(quantile_of_highest(levels, below, above, worths, 1 - tail) - median, shared * top.above);
  return {from_scale(median, top.scale), from_scale(median - down, top.scale),
          from_scale(median + up, top.scale)};
}

}  // namespace freshet::traffic
