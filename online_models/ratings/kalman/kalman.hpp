#pragma once

#include "online_models/ratings/kalman/features.hpp"
#include "online_models/ratings/methods/factor_method.hpp"

namespace freshet::ratings {

/// The factor model as an extended Kalman filter, so that each parameter moves by how unsure it is:
///
///     score = b_u + sitting_u + moment_u + (1 + c_u)·b_i + buzz_i + β_u·popularity_i + p_u · q_i
///
/// The moods and the buzz fade with time, and the biases drift. Each user and item keeps a covariance for
/// its levels, and one for every eight factors. A Correction is added to this core.
class Kalman final : public FactorMethod<KalmanUser, KalmanItem, PackedRows> {
 public:
  static constexpr std::string_view kName = "kalman";

  explicit Kalman(std::size_t factors);

  void reset_item(Index item) override;
  void drop_item(Index item) override;
  [[nodiscard]] std::unique_ptr<Method> clone() const override { return std::make_unique<Kalman>(*this); }
  [[nodiscard]] Estimate predict(const Interaction& interaction) const override;
  /// The core alone.
  [[nodiscard]] float rough_score(const Interaction& interaction) const override;
  Update learn(const Interaction& interaction, float score) override;
  Update revise(const Interaction& interaction, float change) override;
  bool withdraw(const Interaction& interaction, float score) override;
  void prefetch_rows(Index user, Index item) const override;
  [[nodiscard]] std::size_t bytes_per_item() const override;
  void transfer(Archive& archive) override;

 private:
  struct CrossCovariance;

  [[nodiscard]] Reading read(const KalmanUser& user, const KalmanItem& item, std::int64_t ts_ms) const;
  void find_cross_covariance(const KalmanUser& user, const KalmanItem& item, const Reading& reading,
                             CrossCovariance& cross) const;
  /// Moves the means by their gains times `error`. Returns whether they are still sane.
  bool move_means(KalmanUser& user, KalmanItem& item, const CrossCovariance& cross, float error) const;
  void narrow_covariances(KalmanUser& user, KalmanItem& item, const Reading& reading,
                          const CrossCovariance& cross) const;
  /// Where the covariance of a packet of factors lies in a tail, in floats.
  [[nodiscard]] std::size_t covariance_at(std::size_t number) const {
    return (packets() + number * kPacketSize) * kPacketSize;
  }

  Neighbours neighbours_;
  Correction correction_;
  float usual_log_count_ = 0;
};

}  // namespace freshet::ratings
