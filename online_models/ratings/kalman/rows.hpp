#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/ratings/kalman/neighbours.hpp"
#include "online_models/ratings/methods/arithmetic.hpp"

namespace freshet::ratings {

/// A Gaussian belief about `Count` numbers, whose mean and columns are padded with zeros to N.
template <int N, int Count>
struct Belief {
  std::array<float, N> mean{};
  std::array<float, std::size_t{N} * Count> covariance{};
  FRESHET_FIELDS(Belief, mean, covariance)
};

/// What a user or an item has rated or been rated, as standard scores.
struct RatingStats {
  std::int64_t last_ms = 0;
  float count = 0;
  float mean = 0;
  float recent_mean = 0;
  float last_error = 0;

  [[nodiscard]] float seconds_until(std::int64_t ts_ms) const {
    constexpr std::int64_t kTenYearsMs = 315'360'000'000;  // Nothing more is forgotten after this.
    return count == 0 ? 0
                      : 1e-3F * static_cast<float>(std::clamp<std::int64_t>(ts_ms - last_ms, 0, kTenYearsMs));
  }

  FRESHET_FIELDS(RatingStats, last_ms, count, mean, recent_mean, last_error)
};

/// In the tail: the means of the factors, then an 8 × 8 covariance for each packet of them.
struct KalmanUser {
  enum Level : int { kBias, kSittingMood, kMomentMood, kConformity, kPopularityTaste, kLevels };

  Belief<kPacketSize, kLevels> levels;
  RatingStats stats;
  float noise_sum = 0;  ///< Of the squared errors, each times the share that was put down to noise.
  float last_score = 0;
  float recent_error = 0;
  float day_error = 0;  ///< After the correction, fading with a day.
  float repeat_rate = 0;
  float usual_popularity = 0;
  float usual_quality = 0;
  float unused = 0;
  Neighbours::Latest latest{};

  /// How far above the usual the user rates in this sitting.
  [[nodiscard]] float level() const { return levels.mean[kBias] + levels.mean[kSittingMood]; }

  FRESHET_LAYOUT(KalmanUser, 0, 222517, levels, stats, noise_sum, last_score, recent_error, day_error,
                 repeat_rate, usual_popularity, usual_quality, unused, latest)
};

/// Its tail is like a user's.
struct KalmanItem {
  enum Level : int { kBias, kBuzz, kLevels };

  Belief<kLevels, kLevels> levels;
  RatingStats stats;
  std::array<float, 4> unused{};

  FRESHET_LAYOUT(KalmanItem, 0, 954271, levels, stats, unused)
};

static_assert(sizeof(KalmanUser) % sizeof(Packet) == 0 && sizeof(KalmanItem) % sizeof(Packet) == 0,
              "no packet of a tail straddles two cache lines");

/// The core's view of an interaction, with the passing of time applied.
struct Reading {
  using UserLevels = Packet;
  using ItemLevels = Eigen::Array2f;

  UserLevels user_kept;  ///< The share of each level that has outlasted the time since the last rating.
  ItemLevels item_kept;
  UserLevels user_levels;
  ItemLevels item_levels;
  float user_gap_s;
  float item_gap_s;
  float log_user_gap;
  float log_item_gap;
  float log_user_count;
  float log_item_count;
  float user_minute;  ///< 1 just after the user's last rating, fading with a minute.
  float user_day;
  float item_day;
  float popularity;  ///< `log_item_count` less its usual value.
  float affinity;    ///< The product of the factors.
  float noise;       ///< The variance of the user's ratings about a perfect model.
  float score;
};

}  // namespace freshet::ratings
