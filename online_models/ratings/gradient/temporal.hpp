#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/ratings/gradient/gradient_method.hpp"

namespace freshet::ratings {

/// What `temporal` may add to `sgd`, in the order of kTerms.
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
struct TermSpec {
  std::string_view name;
  double usual_rate;  ///< Measured on real ratings, in which most of these effects are faint.
};
constexpr std::array<TermSpec, 9> kTerms{{{"item_bins", 0.02},
                                          {"item_weekdays", 0.02},
                                          {"user_drift", 0.002},
                                          {"user_spline", 0.05},
                                          {"user_day", 0.4},
                                          {"user_scale", 0.7},
                                          {"factor_drift", 0.002},
                                          {"factor_day", 0.05},
                                          {"experience", 0.03}}};
/// Each term's step size over that of the biases or factors. A term is off at 0.
using TermRates = std::array<float, kTerms.size()>;

/// In the tail: the factors, their drifts, and their offsets for the day.
struct TemporalUser {
  float bias = 0;
  AdaGrad adagrad;
  float drift = 0;
  float day_bias = 0;
  float scale = 0;
  float day_scale = 0;
  std::array<float, kPacketSize> knot_biases{};
  std::array<float, kPacketSize> knot_days{};
  double mean_day = 0;
  std::int32_t day =
      std::numeric_limits<std::int32_t>::min();  ///< The one that the values for a day belong to.
  std::uint32_t count = 0;
  std::uint32_t knots = 0;
  std::uint32_t stage = 0;
  float readiness = 0;  ///< How much better the next stage has fitted the latest ratings.
  AdaGrad day_adagrad;
  FRESHET_LAYOUT(TemporalUser, 0, 241105, bias, adagrad, drift, day_bias, scale, day_scale, knot_biases,
                 knot_days, mean_day, day, count, knots, stage, readiness, day_adagrad)
};

/// In the tail: the factors.
struct TemporalItem {
  static constexpr std::uint32_t kStages = 3;

  float bias = 0;
  AdaGrad adagrad;
  float bin_bias = 0;
  std::int32_t bin = std::numeric_limits<std::int32_t>::min();  ///< The one that `bin_bias` belongs to.
  std::array<float, 7> weekday_biases{};
  std::array<float, kStages> stage_biases{};

  FRESHET_LAYOUT(TemporalItem, 0, 564887, bias, adagrad, bin_bias, bin, weekday_biases, stage_biases)
};

/// The factor model with time (Koren, "Collaborative Filtering with Temporal Dynamics", 2009) and experience
/// (McAuley and Leskovec, "From Amateurs to Connoisseurs", 2013), learned like `sgd`:
///
///     score = b_u + α_u·dev + spline_u(t) + b_u,day
///           + (b_i + b_i,bin + b_i,weekday)·(1 + c_u + c_u,day) + b_i,stage
///           + (p_u + α'_u·dev + p_u,day) · q_i,       dev = sign(t − t_u)·|t − t_u|^0.4
///
/// with t in days, and t_u the mean of the user's rating times so far. Only the current day and bin are kept.
class Temporal final : public GradientMethod<TemporalUser, TemporalItem> {
 public:
  static constexpr std::string_view kName = "temporal";

  Temporal(std::size_t factors, Rates rates, TermRates term_rates);

  [[nodiscard]] std::unique_ptr<Method> clone() const override { return std::make_unique<Temporal>(*this); }
  [[nodiscard]] Estimate predict(const Interaction& interaction) const override;
  Update learn(const Interaction& interaction, float score) override;
  Update revise(const Interaction& interaction, float change) override;

 private:
  struct Moment;

  [[nodiscard]] float relative_rate(Term term) const { return term_rates_[static_cast<std::size_t>(term)]; }
  [[nodiscard]] bool uses(Term term) const { return relative_rate(term) > 0; }
  [[nodiscard]] Moment moment_of(const TemporalUser& user, const TemporalItem& item,
                                 std::int64_t ts_ms) const;
  [[nodiscard]] Packet tastes_at(const TemporalUser& user, const Moment& moment, std::size_t number) const;
  [[nodiscard]] float evaluate(const TemporalUser& user, const TemporalItem& item,
                               const Moment& moment) const;
  /// Returns whether the parameters are still sane.
  bool descend(TemporalUser& user, TemporalItem& item, const Moment& moment, GradientStep step,
               float day_step_size) const;
  void begin_periods(TemporalUser& user, TemporalItem& item, std::int64_t ts_ms) const;
  void mature(TemporalUser& user, const Moment& moment, float error, float next_stage_error) const;

  Rates rates_;
  TermRates term_rates_;
};

}  // namespace freshet::ratings
