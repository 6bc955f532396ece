#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/history.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// The mean of the last K values, and their mean with the weights K, K−1, … 1 from the newest.
/// O(1) per value. Starts as zero bytes.
class SlidingWindow {
 public:
  [[nodiscard]] double mean() const { return sum_ / count_; }
  [[nodiscard]] double linear_decay_mean() const {
    return weighted_sum_ / (count_ * (size_ - (count_ - 1) / 2.0));
  }

  /// Takes in the newest value of `history`, which keeps at least `size` + 1.
  void learn(const History& history, std::uint32_t size) {
    // A huge value leaves rounding error in a running sum, so the sums are redone as one leaves, and each
    // lap.
    constexpr double kHugeRatio = 1e3;
    const double value = history.ago(0).value;
    const double leaving = count_ == size && history.size() > size ? history.ago(size).value : 0;
    weighted_sum_ += size * value - sum_;
    sum_ += value - leaving;
    count_ = std::min(count_ + 1, size);
    if (size != size_ || ++since_redone_ >= size || std::abs(leaving) > kHugeRatio * std::abs(sum_)) {
      redo(history, size);
    }
  }

  void redo(const History& history, std::uint32_t size) {
    *this = {};
    size_ = size;
    count_ = static_cast<std::uint32_t>(std::min<std::size_t>(size, history.size()));
    for (std::uint32_t age = 0; age < count_; ++age) {
      sum_ += history.ago(age).value;
      weighted_sum_ += (size - age) * history.ago(age).value;
    }
  }

 private:
  double sum_;
  double weighted_sum_;
  std::uint32_t size_;
  std::uint32_t count_;
  std::uint64_t since_redone_;

  FRESHET_FIELDS(SlidingWindow, sum_, weighted_sum_, size_, count_, since_redone_)
};

/// f ← α·x + (1 − α)·f, starting at the first value. Starts as zero bytes.
class ExponentialDecay {
 public:
  [[nodiscard]] double mean() const { return mean_; }

  void learn(const History& history, double alpha) {
    const double value = history.ago(0).value;
    const bool arrived = history.size() == 1 || std::abs(value - mean_) < kNegligible;
    mean_ = arrived ? value : alpha * value + (1 - alpha) * mean_;
  }

  /// After older values have changed. Unless `values` are `all`, the present mean stands in for those before
  /// them.
  void redo(std::span<const Observation> values, double alpha, bool all) {
    if (all) mean_ = values.front().value;
    for (const Observation& seen : values) approach(mean_, seen.value, alpha);
  }

 private:
  double mean_;

  FRESHET_FIELDS(ExponentialDecay, mean_)
};

}  // namespace freshet::traffic
