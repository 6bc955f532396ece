#pragma once

#include "online_models/traffic/uncertainty/spread.hpp"

namespace freshet::traffic {

/// Marks an error that is far outside the interval, and also well beyond the largest seen lately on its
/// side. The second test keeps series with heavy tails or rare counts quiet. Starts as zero bytes.
class Alarm {
 public:
  struct Verdict {
    bool anomaly;
    /// The part of the error to learn from: little of a lone anomaly, and more with each that follows.
    double believed_error;
  };

  /// `unchanged` says that the value equals the one before.
  Verdict judge(double error, Reach reach, bool unchanged) {
    constexpr float kValuesToArm = 30;
    constexpr double kReaches = 2.5;
    constexpr double kRecords = 1.5;
    // A record halves in 700 values; more quickly at first, when errors fall as the series is learned;
    // and more slowly while nothing happens, which says little about how large a happening may be.
    constexpr double kFading = 0.001;
    constexpr double kFadingWhileUnchanged = 0.0002;

    ++count_;
    const double fading = settling_gain(count_, unchanged ? kFadingWhileUnchanged : kFading);
    approach(record_below_, 0, fading);
    approach(record_above_, 0, fading);

    const double size = std::abs(error);
    float& record = error < 0 ? record_below_ : record_above_;
    const double side = error < 0 ? reach.below : reach.above;
    const double limit = std::max(kReaches * side, kRecords * record);
    if (size <= limit || count_ <= kValuesToArm) {
      record = std::max(record, static_cast<float>(size));
      run_ = 0;
      return {false, error};
    }
    // After a constant run there is no measure of how much is too much.
    const bool unprecedented = record == 0 && side == 0;
    const double believed = std::min(size, std::exp2(run_) * limit);
    record = static_cast<float>(unprecedented ? size / 2 : std::max(limit, size / 1000));
    ++run_;
    return {true, std::copysign(believed, error)};
  }

 private:
  float record_below_;
  float record_above_;
  float count_;
  float run_;
};

}  // namespace freshet::traffic
