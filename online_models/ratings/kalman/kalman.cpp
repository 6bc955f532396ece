#include "online_models/ratings/kalman/kalman.hpp"

namespace freshet::ratings {
namespace {

using UserLevels = Reading::UserLevels;
using ItemLevels = Reading::ItemLevels;

constexpr float kDayS = 86'400;

/// Prior variances, in the order of each head's Level.
constexpr std::array<float, kPacketSize> kUserPriors{0.12F, 0.03F, 0.04F, 0.16F, 0.01F};
constexpr std::array<float, 2> kItemPriors{0.22F, 0.02F};
/// Each later taste is expected to matter less, so that the first settle quickly.
constexpr float kFirstTastePrior = 0.16F;
constexpr float kTastePriorRatio = 0.87F;
constexpr float kTraitPrior = 0.3F;
constexpr float kFirstTraitDeviation = 0.07F;

/// The variance that a bias gains with time.
constexpr float kUserDriftPerS = 6e-5F / kDayS;
constexpr float kItemDriftPerS = 2e-5F / kDayS;
/// Time constants.
constexpr float kSittingS = 2000;
constexpr float kMomentS = 20;
constexpr float kMinuteS = 60;
constexpr float kBuzzS = 180 * kDayS;

/// How many ratings kUsualNoise counts for in a user's own estimate.
constexpr float kNoisePriorRatings = 40;
constexpr float kUsualLogCountShare = 0.001F;

/// The variance that each level has gained since the last rating.
template <int N>
Eigen::Array<float, N, 1> gained(const std::array<float, std::size_t{N}>& priors,
                                 const Eigen::Array<float, N, 1>& kept, float bias_drift) {
  using Levels = Eigen::Array<float, N, 1>;
  constexpr std::array<float, N> kBiasOnly{1};
  return Levels::Map(priors.data()) * (1 - kept.square()) + bias_drift * Levels::Map(kBiasOnly.data());
}

/// Applies the passing of time, P ← A·P·A + Q, and then a rating, P ← P − narrowing·narrowingᵀ.
template <int N, int Count>
void advance(Belief<N, Count>& belief, const Eigen::Array<float, N, 1>& kept,
             const Eigen::Array<float, N, 1>& gain, const Eigen::Array<float, N, 1>& narrowing) {
  using Levels = Eigen::Array<float, N, 1>;
#pragma GCC unroll 8
  for (int k = 0; k < Count; ++k) {
    auto column = Levels::Map(&belief.covariance[k * N]);
    column = column * (kept * kept[k]) - narrowing * narrowing[k];
    belief.covariance[k * N + k] += gain[k];
  }
}

}  // namespace

/// P·h for each block of parameters, with h the score's gradient, and the variance that they add up to.
struct Kalman::CrossCovariance {
  UserLevels user_gained;
  ItemLevels item_gained;
  UserLevels user_levels;
  ItemLevels item_levels;
  std::array<Packet, packets_for(kMostFactors)> tastes;
  std::array<Packet, packets_for(kMostFactors)> traits;
  float variance;
};

Kalman::Kalman(std::size_t factors)
    : FactorMethod(kName, factors, packets_for(factors) * (1 + kPacketSize),
                   packets_for(factors) * (1 + kPacketSize)) {
  KalmanUser& user = users.blank();
  KalmanItem& item = items.blank();
  for (int k = 0; k < KalmanUser::kLevels; ++k)
    user.levels.covariance[k * (kPacketSize + 1)] = kUserPriors[k];
  for (int k = 0; k < KalmanItem::kLevels; ++k)
    item.levels.covariance[k * (KalmanItem::kLevels + 1)] = kItemPriors[k];
  float taste_prior = kFirstTastePrior;
  for (std::size_t k = 0; k < factors; ++k) {
    const std::size_t diagonal = covariance_at(k / kPacketSize) + k % kPacketSize * (kPacketSize + 1);
    tail_of(user)[diagonal] = taste_prior;
    tail_of(item)[diagonal] = kTraitPrior;
    taste_prior *= kTastePriorRatio;
  }
}

inline Reading Kalman::read(const KalmanUser& user, const KalmanItem& item, std::int64_t ts_ms) const {
  using enum KalmanUser::Level;
  const float user_gap_s = user.stats.seconds_until(ts_ms);
  const float item_gap_s = item.stats.seconds_until(ts_ms);
  // One vector of exponentials costs less than two single ones.
  constexpr float kLongestFade = 14;  // Stops short of denormal numbers, which are slow.
  const Packet gaps{user_gap_s, user_gap_s, user_gap_s, user_gap_s, item_gap_s, item_gap_s, 0, 0};
  const Packet rates{1 / kSittingS, 1 / kMomentS, 1 / kMinuteS, 1 / kDayS, 1 / kBuzzS, 1 / kDayS, 0, 0};
  const Packet fades = (-(gaps * rates).min(kLongestFade)).exp();

  Reading reading;
  reading.user_kept = Packet{1, fades[0], fades[1], 1, 1, 1, 1, 1};
  reading.item_kept = ItemLevels{1, fades[4]};
  reading.user_levels = reading.user_kept * packet(user.levels.mean.data());
  reading.item_levels = reading.item_kept * ItemLevels::Map(item.levels.mean.data());
  reading.user_gap_s = user_gap_s;
  reading.item_gap_s = item_gap_s;
  reading.log_user_gap = rough_log(1 + user_gap_s);
  reading.log_item_gap = rough_log(1 + item_gap_s);
  reading.log_user_count = rough_log(1 + user.stats.count);
  reading.log_item_count = rough_log(1 + item.stats.count);
  reading.user_minute = fades[2];
  reading.user_day = fades[3];
  reading.item_day = fades[5];
  reading.popularity = reading.log_item_count - usual_log_count_;
  reading.affinity = affinity(tail_of(user), tail_of(item));
  reading.noise =
      (kNoisePriorRatings * kUsualNoise + user.noise_sum) / (kNoisePriorRatings + user.stats.count);
  const UserLevels& own = reading.user_levels;
  reading.score = own[kBias] + own[kSittingMood] + own[kMomentMood] +
                  (1 + own[kConformity]) * reading.item_levels[KalmanItem::kBias] +
                  reading.item_levels[KalmanItem::kBuzz] + own[kPopularityTaste] * reading.popularity +
                  reading.affinity;
  return reading;
}

inline void Kalman::find_cross_covariance(const KalmanUser& user, const KalmanItem& item,
                                          const Reading& reading, CrossCovariance& cross) const {
  const UserLevels user_slopes{1, 1, 1, reading.item_levels[KalmanItem::kBias], reading.popularity, 0, 0, 0};
  const ItemLevels item_slopes{1 + reading.user_levels[KalmanUser::kConformity], 1};
  const auto cross_of = []<int N, int Count>(const Belief<N, Count>& belief, const auto& kept,
                                             const auto& gain, const auto& slopes) {
    return (kept * times_covariance<N, Count>(belief.covariance.data(), kept * slopes) + gain * slopes)
        .eval();
  };
  cross.user_gained = gained(kUserPriors, reading.user_kept, kUserDriftPerS * reading.user_gap_s);
  cross.item_gained = gained(kItemPriors, reading.item_kept, kItemDriftPerS * reading.item_gap_s);
  cross.user_levels = cross_of(user.levels, reading.user_kept, cross.user_gained, user_slopes);
  cross.item_levels = cross_of(item.levels, reading.item_kept, cross.item_gained, item_slopes);
  Packet variances = cross.user_levels * user_slopes;
  for (std::size_t k = 0; k < packets(); ++k) {
    const Packet tastes = packet(tail_of(user), k);
    const Packet traits = packet(tail_of(item), k);
    cross.tastes[k] = times_covariance(tail_of(user) + covariance_at(k), traits);
    cross.traits[k] = times_covariance(tail_of(item) + covariance_at(k), tastes);
    variances += cross.tastes[k] * traits + cross.traits[k] * tastes;
  }
  cross.variance = reading.noise + variances.sum() + (cross.item_levels * item_slopes).sum();
}

inline bool Kalman::move_means(KalmanUser& user, KalmanItem& item, const CrossCovariance& cross,
                               float error) const {
  const float step = error / cross.variance;
  Packet squares = (packet(user.levels.mean.data()) += step * cross.user_levels).square();
  const float item_squares =
      (ItemLevels::Map(item.levels.mean.data()) += step * cross.item_levels).square().sum();
  for (std::size_t k = 0; k < packets(); ++k) {
    squares += (packet(tail_of(user), k) += step * cross.tastes[k]).square();
    squares += (packet(tail_of(item), k) += step * cross.traits[k]).square();
  }
  return cross.variance > 0 && is_sane(squares.sum() + item_squares);
}

inline void Kalman::narrow_covariances(KalmanUser& user, KalmanItem& item, const Reading& reading,
                                       const CrossCovariance& cross) const {
  // Scaling both sides of an outer product alike keeps a covariance exactly symmetric.
  const float scale = 1 / std::sqrt(cross.variance);
  advance<kPacketSize, KalmanUser::kLevels>(user.levels, reading.user_kept, cross.user_gained,
                                            scale * cross.user_levels);
  advance<KalmanItem::kLevels, KalmanItem::kLevels>(item.levels, reading.item_kept, cross.item_gained,
                                                    scale * cross.item_levels);
  for (std::size_t k = 0; k < packets(); ++k) {
    subtract_outer_square<kPacketSize>(tail_of(user) + covariance_at(k), scale * cross.tastes[k]);
    subtract_outer_square<kPacketSize>(tail_of(item) + covariance_at(k), scale * cross.traits[k]);
  }
}

[[gnu::flatten]] float Kalman::rough_score(const Interaction& interaction) const {
  return read(users.read(interaction.user), items.read(interaction.item), interaction.ts_ms).score;
}

[[gnu::flatten]] Estimate Kalman::predict(const Interaction& interaction) const {
  const KalmanUser& user = users.read(interaction.user);
  const KalmanItem& item = items.read(interaction.item);
  const Reading reading = read(user, item, interaction.ts_ms);
  CrossCovariance cross;
  find_cross_covariance(user, item, reading, cross);
  const auto features = features_of(user, item, reading, neighbours_.votes(user.latest, interaction.item));
  return {reading.score + correction_.predict(features), std::max(reading.noise, cross.variance)};
}

[[gnu::flatten]] Update Kalman::learn(const Interaction& interaction, float score) {
  KalmanUser& user = users.write(interaction.user);
  KalmanItem& item = items.write(interaction.item);
  const Neighbours::Votes votes = neighbours_.votes(user.latest, interaction.item);
  const Reading reading = read(user, item, interaction.ts_ms);
  CrossCovariance cross;
  find_cross_covariance(user, item, reading, cross);
  const auto features = features_of(user, item, reading, votes);
  const float predicted = reading.score + correction_.predict(features);
  const Outcome outcome{interaction.ts_ms, score, score - reading.score, score - predicted};

  packet(user.levels.mean.data()) = reading.user_levels;
  ItemLevels::Map(item.levels.mean.data()) = reading.item_levels;
  // A vote is stored with the user's level in it. The level is taken off when the vote is read, by
  // which time it is better known.
  neighbours_.add(user.latest, interaction.item, score, outcome.final_error + user.level(), random());
  const bool sane = move_means(user, item, cross, outcome.core_error);
  narrow_covariances(user, item, reading, cross);
  user.noise_sum += outcome.core_error * outcome.core_error * reading.noise / cross.variance;
  if (item.stats.count == 0) perturb_item(interaction.item, kFirstTraitDeviation);
  note_outcome(user, item, reading, outcome);
  usual_log_count_ += kUsualLogCountShare * reading.popularity;

  Update update = conclude(interaction, predicted, sane);
  if (sane && !correction_.learn(features, outcome.final_error, cross.variance)) update.repaired = true;
  return update;
}

Update Kalman::revise(const Interaction& interaction, float change) {
  KalmanUser& user = users.write(interaction.user);
  KalmanItem& item = items.write(interaction.item);
  const float predicted = predict(interaction).score;
  // The means are linear in each rating, and the covariances do not depend on its value. No time passes:
  // the levels stay those at the time of the last rating that was new.
  CrossCovariance cross;
  find_cross_covariance(user, item, read(user, item, std::min(user.stats.last_ms, item.stats.last_ms)),
                        cross);
  note_change(user, item, change);
  Neighbours::revise(user.latest, interaction.item, change);
  return conclude(interaction, predicted, move_means(user, item, cross, change));
}

bool Kalman::withdraw(const Interaction& interaction, float score) {
  constexpr float kLeastShareOfNoise = 0.3F;
  KalmanUser& user = users.write(interaction.user);
  KalmanItem& item = items.write(interaction.item);
  const Reading reading = read(user, item, std::min(user.stats.last_ms, item.stats.last_ms));
  CrossCovariance cross;
  find_cross_covariance(user, item, reading, cross);
  // An update is undone by the same rating with a negative noise. The covariances stay as they are.
  cross.variance = std::max(2 * reading.noise - cross.variance, kLeastShareOfNoise * reading.noise);
  const bool sane = move_means(user, item, cross, reading.score - score);
  note_withdrawal(user, item, score, Neighbours::withdraw(user.latest, interaction.item));
  const bool is_last_of_item = item.stats.count == 0;
  if (user.stats.count == 0) reset_user(interaction.user);
  if (is_last_of_item) reset_item(interaction.item);
  return conclude(interaction, 0, sane).repaired;
}

void Kalman::reset_item(Index item) {
  items.reset(item);
  neighbours_.reset_item(item);
}

void Kalman::drop_item(Index item) {
  items.drop(item);
  neighbours_.reset_item(item);
}

void Kalman::prefetch_rows(Index user, Index item) const {
  neighbours_.prefetch(item);
  FactorMethod::prefetch_rows(user, item);
}

std::size_t Kalman::bytes_per_item() const { return items.bytes_per_row() + Neighbours::kBytesPerItem; }

void Kalman::transfer(Archive& archive) {
  FactorMethod::transfer(archive);
  archive(neighbours_, correction_, usual_log_count_);
}

}  // namespace freshet::ratings
