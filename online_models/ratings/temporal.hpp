#pragma once

#include <array>
#include <bitset>

#include "online_models/ratings/gradient_method.hpp"

namespace freshet::ratings {

/// What `temporal` may add to `sgd`, in the order of kTermNames.
enum class Term {
  item_bins,
  item_weekdays,
  user_drift,
  user_spline,
  user_day,
  user_scale,
  factor_drift,
  factor_day,
  experience,
};
constexpr std::array<std::string_view, 9> kTermNames{"item_bins",    "item_weekdays", "user_drift",
                                                     "user_spline",  "user_day",      "user_scale",
                                                     "factor_drift", "factor_day",    "experience"};
using Terms = std::bitset<kTermNames.size()>;

/// In the tail: the factors, their drifts, and their offsets for the day.
struct TemporalUser {
  float bias = 0;
  Pace pace;
  float drift = 0;
  float day_bias = 0;
  float scale = 0;
  float day_scale = 0;
  std::array<float, kLaneWidth> knot_biases{};
  std::array<float, kLaneWidth> knot_days{};
  double mean_day = 0;
  std::int32_t day =
      std::numeric_limits<std::int32_t>::min();  ///< The one that the values for a day belong to.
  std::uint32_t count = 0;
  std::uint32_t knots = 0;
  std::uint32_t stage = 0;
  float readiness = 0;  ///< How much better the next stage has fitted the latest ratings.
  float unused = 0;
};

/// In the tail: the factors.
struct TemporalItem {
  static constexpr std::uint32_t kStages = 3;

  float bias = 0;
  Pace pace;
  float bin_bias = 0;
  std::int32_t bin = std::numeric_limits<std::int32_t>::min();  ///< The one that `bin_bias` belongs to.
  std::array<float, 7> weekday_biases{};
  std::array<float, kStages> stage_biases{};
};

/// The factor model with time (Koren, "Collaborative Filtering with Temporal Dynamics", 2009) and experience
/// (McAuley and Leskovec, "From Amateurs to Connoisseurs", 2013), learned like `sgd`:
///
///     score = b_u + α_u·dev + spline_u(t) + b_u,day
///           + (b_i + b_i,bin + b_i,weekday)·(1 + c_u + c_u,day) + b_i,stage
///           + (p_u + α'_u·dev + p_u,day) · q_i,       dev = sign(t − t_u)·|t − t_u|^0.4
///
/// with t in days, and t_u the mean of the user's rating times so far. Only the current day and bin are kept.
class Temporal final : public GradientMethod<Temporal, TemporalUser, TemporalItem> {
 public:
  static constexpr std::string_view kName = "temporal";

  Temporal(std::size_t factors, Rates rates, Terms terms);

  /// A term's step size over that of the biases.
  static float relative_rate(Term term);

  [[nodiscard]] Estimate predict(const Encounter& encounter) const override;
  Lesson learn(const Encounter& encounter, float score) override;
  Lesson revise(const Encounter& encounter, float change) override;

 private:
  struct Moment;

  [[nodiscard]] bool uses(Term term) const { return terms_[static_cast<std::size_t>(term)]; }
  [[nodiscard]] Moment moment_of(const TemporalUser& user, const TemporalItem& item,
                                 std::int64_t ts_ms) const;
  [[nodiscard]] Lane tastes_at(const TemporalUser& user, const Moment& moment, std::size_t number) const;
  [[nodiscard]] float evaluate(const TemporalUser& user, const TemporalItem& item,
                               const Moment& moment) const;
  /// Returns whether the parameters are still sane.
  bool descend(TemporalUser& user, TemporalItem& item, const Moment& moment, Step step) const;
  void begin_periods(TemporalUser& user, TemporalItem& item, std::int64_t ts_ms) const;
  void mature(TemporalUser& user, const Moment& moment, float error, float next_stage_error) const;

  Rates rates_;
  Terms terms_;
};

}  // namespace freshet::ratings
