#include "online_models/ratings/kalman/features.hpp"

#include <bit>

namespace freshet::ratings {
namespace {

/// Each was kept because leaving it out raised the error on real ratings. A "pull" is a mean of earlier
/// ratings less the core's score.
struct NamedFeatures {
  float constant;
  // The core's own terms, whose weights mend its priors.
  float user_bias;
  float moment_mood;
  float item_bias;
  float affinity;
  // The ends of the scale bend the response.
  float score_squared;
  float signed_score_squared;
  float generosity_by_quality;
  // How much is known, and how lately.
  float user_newness;
  float item_newness;
  float log_user_count;
  float log_item_count;
  float log_user_gap;
  float log_item_gap;
  float user_bias_on_new_item;
  // The user's habits.
  float user_noise;
  float user_noise_by_quality;
  float user_pull;
  float user_recent_pull;
  float repeater_pull;
  float last_minute_pull;
  float user_recent_error;
  float user_day_error;
  float unusual_popularity;
  float usual_quality;
  // The item's course.
  float item_pull;
  float item_recent_pull;
  float item_day_error;
  // Like items that the user rated.
  float neighbour_residual;
  float cautious_neighbour_residual;
  float neighbour_pull;
  float log_neighbour_weight;
};

/// All weights have the same prior, so these bring each feature's usual range to about 1.
constexpr float kLogCountScale = 0.33F;   // The log of a count is about 3.
constexpr float kLogGapScale = 0.1F;      // That of a gap in seconds is about 10.
constexpr float kLogRatioScale = 0.5F;    // That of a ratio of counts, or of a sum of votes, is about 2.
constexpr float kBiasProductScale = 2;    // Two biases, each below 1.
constexpr float kNoiseProductScale = 3;   // A user's noise lies near the usual.
constexpr float kMeanErrorScale = 3;      // Errors mostly cancel in a mean.
constexpr float kCautiousVotesScale = 2;  // Makes up for the shrinking below.
/// The cautious mean of the neighbours' votes is shrunk as if this many more had voted 0.
constexpr float kCautiousPriorVotes = 5;

/// The newest value's share in each moving mean.
constexpr float kUserRecentShare = 0.3F;
constexpr float kItemRecentShare = 0.1F;
constexpr float kHabitShare = 0.1F;
constexpr float kChoiceShare = 0.2F;
constexpr float kDayErrorShare = 0.05F;
/// Standard scores this close are the same rating on a scale that has moved a little since.
constexpr float kSameScore = 0.05F;

void follow(float& mean, float value, float share) {
  constexpr float kAboveDenormals = 1e-15F;
  mean += share * (value - mean) + kAboveDenormals;
}

/// Returns the rating's share in a plain mean.
float add_to(RatingStats& stats, const Outcome& outcome, float recent_share) {
  stats.last_ms = stats.count == 0 ? outcome.ts_ms : std::max(stats.last_ms, outcome.ts_ms);
  const float share = 1 / ++stats.count;
  follow(stats.mean, outcome.score, share);
  follow(stats.recent_mean, outcome.score, std::max(share, recent_share));
  stats.last_error = outcome.core_error;
  return share;
}

}  // namespace

Correction::Features features_of(const KalmanUser& user, const KalmanItem& item, const Reading& reading,
                                 const Neighbours::Votes& votes) {
  using enum KalmanUser::Level;
  const float score = reading.score;
  const float user_known = user.stats.count > 0 ? 1 : 0;
  const float item_known = item.stats.count > 0 ? 1 : 0;
  const float user_bias = reading.user_levels[kBias];
  const float level = user_bias + reading.user_levels[kSittingMood];
  const float quality = reading.item_levels[KalmanItem::kBias];
  const float item_newness = 1 / (1 + item.stats.count);
  const float extra_noise = reading.noise - kUsualNoise;
  const float residuals = votes.residual - votes.weight * level;
  const float per_vote = 1 / (1 + votes.weight);
  return std::bit_cast<Correction::Features>(NamedFeatures{
      .constant = 1,
      .user_bias = user_bias,
      .moment_mood = reading.user_levels[kMomentMood],
      .item_bias = quality,
      .affinity = reading.affinity,
      .score_squared = score * score,
      .signed_score_squared = score * std::abs(score),
      .generosity_by_quality = kBiasProductScale * (level + reading.user_levels[kMomentMood]) * quality,
      .user_newness = 1 / (1 + user.stats.count),
      .item_newness = item_newness,
      .log_user_count = kLogCountScale * reading.log_user_count,
      .log_item_count = kLogCountScale * reading.log_item_count,
      .log_user_gap = kLogGapScale * reading.log_user_gap,
      .log_item_gap = kLogGapScale * reading.log_item_gap,
      .user_bias_on_new_item = user_bias * item_newness,
      .user_noise = extra_noise,
      .user_noise_by_quality = kNoiseProductScale * extra_noise * quality,
      .user_pull = user_known * (user.stats.mean - score),
      .user_recent_pull = user_known * (user.stats.recent_mean - score),
      .repeater_pull = user.repeat_rate * (user.stats.recent_mean - score),
      .last_minute_pull = user_known * reading.user_minute * (user.last_score - score),
      .user_recent_error = kMeanErrorScale * user.recent_error,
      .user_day_error = kMeanErrorScale * user.day_error,
      .unusual_popularity = kLogRatioScale * user_known * (reading.log_item_count - user.usual_popularity),
      .usual_quality = user.usual_quality,
      .item_pull = item_known * (item.stats.mean - score),
      .item_recent_pull = item_known * (item.stats.recent_mean - score),
      .item_day_error = reading.item_day * item.stats.last_error,
      .neighbour_residual = residuals * per_vote,
      .cautious_neighbour_residual = kCautiousVotesScale * residuals / (kCautiousPriorVotes + votes.weight),
      .neighbour_pull = (votes.score - votes.weight * score) * per_vote,
      .log_neighbour_weight = kLogRatioScale * rough_log(1 + votes.weight),
  });
}

void note_outcome(KalmanUser& user, KalmanItem& item, const Reading& reading, const Outcome& outcome) {
  const bool repeated = user.stats.count > 0 && std::abs(outcome.score - user.last_score) < kSameScore;
  const float choice_share = std::max(kChoiceShare, add_to(user.stats, outcome, kUserRecentShare));
  add_to(item.stats, outcome, kItemRecentShare);
  user.last_score = outcome.score;
  follow(user.repeat_rate, repeated ? 1 : 0, kHabitShare);
  follow(user.recent_error, outcome.core_error, kHabitShare);
  user.day_error *= reading.user_day;
  follow(user.day_error, outcome.final_error, kDayErrorShare);
  follow(user.usual_popularity, reading.log_item_count, choice_share);
  follow(user.usual_quality, item.levels.mean[KalmanItem::kBias], choice_share);
}

void note_withdrawal(KalmanUser& user, KalmanItem& item, float score, bool was_latest) {
  for (RatingStats* stats : {&user.stats, &item.stats}) {
    stats->count = std::max(stats->count - 1, 0.0F);
    stats->mean += (stats->mean - score) / std::max(stats->count, 1.0F);
  }
  if (!was_latest) return;
  user.last_score = user.stats.recent_mean = user.stats.mean;
  item.stats.recent_mean = item.stats.mean;
  user.recent_error = user.day_error = item.stats.last_error = 0;
}

void note_change(KalmanUser& user, KalmanItem& item, float change) {
  for (RatingStats* stats : {&user.stats, &item.stats}) {
    const float moved = change / std::max(1.0F, stats->count);
    stats->mean += moved;
    stats->recent_mean += moved;
  }
}

}  // namespace freshet::ratings
