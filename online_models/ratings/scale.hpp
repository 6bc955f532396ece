#pragma once

#include <algorithm>
#include <cmath>

#include "online_models/core/layout.hpp"

namespace freshet::ratings {

/// The running mean, deviation and extremes of all ratings. Methods work in standard scores, so that one
/// setting serves stars, points and percentages alike.
class Scale {
 public:
  /// Bounds what one rating can teach while the deviation is still unsettled.
  static constexpr double kLargestScore = 10;

  [[nodiscard]] bool empty() const { return count_ == 0; }

  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double highest() const { return highest_; }
  [[nodiscard]] double deviation() const { return deviation_; }

  [[nodiscard]] float standardise(double rating) const {
    if (deviation_ == 0) return empty() || rating == mean_ ? 0 : std::copysign(1.0F, rating - mean_);
    return static_cast<float>(std::clamp((rating - mean_) / deviation_, -kLargestScore, kLargestScore));
  }
  /// The rating for a standard score, within the ratings seen so far. On any usual scale it has four
  /// decimals, which are quick to write.
  [[nodiscard]] double restore(float score) const {
    constexpr double kPartsPerUnit = 10'000;
    constexpr double kLeastRoundedDeviation = 0.1;
    const double rating = mean_ + deviation_ * score;
    const double rounded = std::rint(rating * kPartsPerUnit) / kPartsPerUnit;
    return std::clamp(deviation_ < kLeastRoundedDeviation ? rating : rounded, lowest_, highest_);
  }

  void add(double rating) {
    if (empty()) mean_ = lowest_ = highest_ = rating;
    ++count_;
    replace(mean_, rating);
  }
  /// The extremes stay.
  void remove(double rating) {
    if (count_ <= 1) return;
    replace(rating, (mean_ * count_ - rating) / (count_ - 1));
    deviation_ = std::sqrt(squares_ / --count_);
  }
  void replace(double old_rating, double rating) {
    const double change = rating - old_rating;
    const double share = 1 / count_;
    const double old_mean = mean_;
    mean_ += change * share;
    squares_ = std::max(0.0, squares_ + change * (rating - mean_ + old_rating - old_mean));
    deviation_ = std::sqrt(squares_ * share);
    lowest_ = std::min(lowest_, rating);
    highest_ = std::max(highest_, rating);
  }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // About the mean, by Welford's method.
  double deviation_ = 0;
  double lowest_ = 0;
  double highest_ = 0;

  FRESHET_LAYOUT(Scale, 0, 515416, count_, mean_, squares_, deviation_, lowest_, highest_)
};

}  // namespace freshet::ratings
