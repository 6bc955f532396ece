#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "online_models/core/rows.hpp"

namespace freshet {

struct Scored {
  float score;
  Index index;
};

/// Keeps the `k` highest scores offered, best first; of equal scores, the one offered first.
/// Reusing one through `reset` allocates nothing.
class TopK {
 public:
  explicit TopK(std::size_t k = 0) { reset(k); }

  void reset(std::size_t k) {
    k_ = k;
    best_.clear();
    threshold_ = (k == 0 ? 1 : -1) * std::numeric_limits<float>::infinity();
  }

  /// The score to beat.
  [[nodiscard]] float threshold() const { return threshold_; }

  void offer(float score, Index index) {
    if (!(score > threshold_)) return;
    if (best_.size() < k_) best_.emplace_back();
    std::size_t place = best_.size() - 1;
    for (; place > 0 && best_[place - 1].score < score; --place) best_[place] = best_[place - 1];
    best_[place] = {score, index};
    if (best_.size() == k_) threshold_ = best_.back().score;
  }

  [[nodiscard]] std::span<const Scored> best() const { return best_; }

 private:
  std::size_t k_ = 0;
  float threshold_ = 0;
  std::vector<Scored> best_;
};

}  // namespace freshet
