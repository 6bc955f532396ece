#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/uncertainty/spread.hpp"

namespace freshet::traffic {

/// Cuts back an error that is far outside the interval, and also well beyond the largest seen lately on its
/// side, so that a method learns little from a spike. Starts as zero bytes.
class OutlierFilter {
 public:
  struct Circumstances {
    bool unchanged;  ///< The value equals the one before.
    bool handful;    ///< It is a count, and differs from its forecast by very few.
  };

  /// The part of the error to learn from: little of a lone outlier, and more with each that follows.
  double believe(double error, Reach reach, Circumstances circumstances) {
    constexpr double kTimesReach = 2.5;
    constexpr double kTimesLargest = 1.5;
    // A young series discounts only errors many times its largest so far.
    constexpr float kValuesToArm = 30;
    constexpr float kValuesToDoubt = 5;
    constexpr double kWildRatio = 8;
    fade(circumstances.unchanged);

    const double size = std::abs(error);
    float& largest = error < 0 ? largest_below_ : largest_above_;
    const double side = error < 0 ? reach.below : reach.above;
    const bool armed = count_ > kValuesToArm;
    const double limit = armed ? std::max(kTimesReach * side, kTimesLargest * largest)
                               : kWildRatio * std::max(largest_below_, largest_above_);
    // A count that rises by a handful is within chance, however rare events have been. So is its fall back.
    const bool by_chance = circumstances.handful && (error > 0 || size <= kTimesLargest * largest_above_);
    if (size <= limit || by_chance || count_ <= kValuesToDoubt) {
      largest = std::max(largest, static_cast<float>(size));
      run_ = 0;
      return error;
    }
    const double believed = std::min(size, std::exp2(run_) * limit);
    // After a constant run there is no measure of how much is too much.
    largest = static_cast<float>(limit == 0 ? size / 2 : std::max(limit, size / 1000));
    ++run_;
    return std::copysign(believed, error);
  }

 private:
  /// The largest recent error on each side halves in 1,400 values; more quickly at first, when errors fall as
  /// the series is learned; and more slowly while nothing happens, which says little about how large a
  /// happening may be.
  void fade(bool unchanged) {
    constexpr double kFading = 0.0005;
    constexpr double kFadingWhileUnchanged = 0.0002;
    constexpr float kValuesWhileYoung = 500;
    const bool young = ++count_ < kValuesWhileYoung;
    const double settled = young ? 1 / count_ : kFading;
    const double fading = unchanged ? kFadingWhileUnchanged : settled;
    approach(largest_below_, 0, fading);
    approach(largest_above_, 0, fading);
  }

  float largest_below_;
  float largest_above_;
  float count_;
  float run_;

  FRESHET_FIELDS(OutlierFilter, largest_below_, largest_above_, count_, run_)
};

}  // namespace freshet::traffic
