#pragma once

#include <cmath>

#include "online_models/core/archive.hpp"
#include "online_models/core/rows.hpp"

namespace freshet::sequence {

/// How often, lately, each item was played, and how often it was skipped or disliked.
class Reception {
 public:
  static constexpr std::size_t kBytesPerItem = 2 * sizeof(float);

  /// ln of the share of plays among both, and much less for an item that is hardly ever kept. A few plays are
  /// assumed, so that one refusal says little.
  static float log_share_kept(float kept, float refused) {
    constexpr float kAssumedPlays = 2;
    constexpr float kLogOfPoorShare = -1.6F;
    constexpr float kCostOfPoorer = 4;
    if (refused == 0) return 0;
    const float log_share = -std::log1p(refused / (kept + kAssumedPlays));
    return log_share + kCostOfPoorer * std::min(log_share - kLogOfPoorShare, 0.0F);
  }

  [[nodiscard]] bool any_refused() const { return any_refused_; }
  [[nodiscard]] float log_share_kept(Index item) const {
    if (!any_refused_ || item >= counts_.size()) return 0;
    return log_share_kept(counts_.read(item).kept, counts_.read(item).refused);
  }

  /// `kept` and `refused` are in ordinary plays. A negative `kept` takes plays back.
  void count(Index item, float kept, float refused) {
    constexpr float kMemory = 0.995F;
    constexpr float kTrickle = 1e-12F;  // Keeps a fading count from becoming denormal.
    counts_.reach(item);
    Counts& counts = counts_.write(item);
    counts = {std::max(counts.kept * kMemory + kept, kTrickle),
              counts.refused * kMemory + refused + kTrickle};
    any_refused_ |= refused > 0;
  }
  void remove(Index item) {
    if (item < counts_.size()) counts_.clear(item);
  }

  void transfer(Archive& archive) { archive(counts_, any_refused_); }

 private:
  struct Counts {
    float kept;
    float refused;
    FRESHET_LAYOUT(Counts, 0, 302591, kept, refused)
  };

  Rows<Counts> counts_;
  // Until then, no table need be read.
  bool any_refused_ = false;
};

}  // namespace freshet::sequence
