#pragma once

#include "online_models/ratings/kalman/correction.hpp"
#include "online_models/ratings/kalman/rows.hpp"

namespace freshet::ratings {

/// The noise variance of a user who has not rated yet.
constexpr float kUsualNoise = 0.6F;

/// The inputs of the correction, each scaled to be of order 1.
Correction::Features features_of(const KalmanUser& user, const KalmanItem& item, const Reading& reading,
                                 const Neighbours::Votes& votes);

/// What came of a rating.
struct Outcome {
  std::int64_t ts_ms;
  float score;
  float core_error;
  float final_error;
};

/// Updates the running figures that the features are made from.
void note_outcome(KalmanUser& user, KalmanItem& item, const Reading& reading, const Outcome& outcome);
/// Amends the means for a changed rating.
void note_change(KalmanUser& user, KalmanItem& item, float change);
/// `was_latest` is whether the user has rated nothing since.
void note_withdrawal(KalmanUser& user, KalmanItem& item, float score, bool was_latest);

}  // namespace freshet::ratings
