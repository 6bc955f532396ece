#include "online_models/ratings/gradient/temporal.hpp"

namespace freshet::ratings {
namespace {

constexpr double kDayMs = 86'400'000;
constexpr double kBinDays = 70;
constexpr float kDriftPower = 0.4F;
constexpr double kLongestDriftDays = 10'000;
/// How fast a knot's weight falls with its distance.
constexpr float kKnotFadePerDay = 0.3F;
/// A user moves up once the moving mean of the gain in squared error passes kReadyToMoveUp.
constexpr float kReadinessShare = 0.1F;
constexpr float kReadyToMoveUp = 0.1F;

/// Counted from 1970 in UTC, with the time of day as the fraction.
double day_of(std::int64_t ts_ms) { return static_cast<double>(ts_ms) / kDayMs; }
std::int32_t period_of(double day, double days) { return static_cast<std::int32_t>(std::floor(day / days)); }

Packet knot_weights(const TemporalUser& user, double day) {
  if (user.knots == 0) return Packet::Zero();
  constexpr float kLongestFade = 30;
  constexpr std::array<float, 2 * kPacketSize> kOnesThenZeros{1, 1, 1, 1, 1, 1, 1, 1};
  const Packet present = packet(&kOnesThenZeros[kPacketSize - user.knots]);
  // Absent knots are put further off than any date, and the nearest is put at zero lest all underflow.
  const Packet distances =
      (packet(user.knot_days.data()) - static_cast<float>(day)).abs() + 1e8F * (1 - present);
  const Packet weights =
      present * (-(kKnotFadePerDay * (distances - distances.minCoeff())).min(kLongestFade)).exp();
  return weights / weights.sum();
}

/// Adds a knot each time that count^0.25 passes a whole number. It starts on the curve as that stands.
void place_knot(TemporalUser& user, double day) {
  const std::uint64_t squared = std::uint64_t{user.knots} * user.knots;
  if (user.knots == kPacketSize || user.count < squared * squared) return;
  user.knot_biases[user.knots] = (knot_weights(user, day) * packet(user.knot_biases.data())).sum();
  user.knot_days[user.knots++] = static_cast<float>(day);
}

}  // namespace

/// What each term's parameter is multiplied by at some time: zero if the term is off, or of another period.
struct Temporal::Moment {
  double day;
  Packet knots;
  float bin;
  float weekday;
  float drift;
  float today;
  float scale;
  float scale_today;
  float factor_drift;
  float factors_today;
  float stage;
  std::size_t day_of_week;

  [[nodiscard]] float item_level(const TemporalItem& item) const {
    return item.bias + bin * item.bin_bias + weekday * item.weekday_biases[day_of_week];
  }
  [[nodiscard]] float user_scale(const TemporalUser& user) const {
    return 1 + scale * user.scale + scale_today * user.day_scale;
  }
};

Temporal::Temporal(std::size_t factors, Rates rates, TermRates term_rates)
    : GradientMethod(kName, factors, 3 * packets_for(factors), packets_for(factors)),
      rates_(rates),
      term_rates_(term_rates) {}

inline Temporal::Moment Temporal::moment_of(const TemporalUser& user, const TemporalItem& item,
                                            std::int64_t ts_ms) const {
  const auto when = [&](Term term, float value) { return uses(term) ? value : 0; };
  const double day = day_of(ts_ms);
  const std::int32_t date = period_of(day, 1);
  const float today = date == user.day ? 1 : 0;
  const auto days_on = static_cast<float>(
      user.count == 0 ? 0 : std::clamp(day - user.mean_day, -kLongestDriftDays, kLongestDriftDays));
  const float deviation = std::copysign(std::pow(std::abs(days_on), kDriftPower), days_on);
  return {.day = day,
          .knots = uses(Term::user_spline) ? knot_weights(user, day) : Packet::Zero(),
          .bin = when(Term::item_bins, period_of(day, kBinDays) == item.bin ? 1 : 0),
          .weekday = when(Term::item_weekdays, 1),
          .drift = when(Term::user_drift, deviation),
          .today = when(Term::user_day, today),
          .scale = when(Term::user_scale, 1),
          .scale_today = when(Term::user_scale, today),
          .factor_drift = when(Term::factor_drift, deviation),
          .factors_today = when(Term::factor_day, today),
          .stage = when(Term::experience, 1),
          .day_of_week = static_cast<std::size_t>((date % 7 + 7) % 7)};
}

inline Packet Temporal::tastes_at(const TemporalUser& user, const Moment& moment, std::size_t number) const {
  const float* tail = tail_of(user);
  return packet(tail, number) + moment.factor_drift * packet(tail, packets() + number) +
         moment.factors_today * packet(tail, 2 * packets() + number);
}

inline float Temporal::evaluate(const TemporalUser& user, const TemporalItem& item,
                                const Moment& moment) const {
  Packet products = moment.knots * packet(user.knot_biases.data());
  for (std::size_t k = 0; k < packets(); ++k)
    products += tastes_at(user, moment, k) * packet(tail_of(item), k);
  return user.bias + moment.drift * user.drift + moment.today * user.day_bias +
         moment.item_level(item) * moment.user_scale(user) + moment.stage * item.stage_biases[user.stage] +
         products.sum();
}

bool Temporal::descend(TemporalUser& user, TemporalItem& item, const Moment& moment, GradientStep step,
                       float day_step_size) const {
  using enum Term;
  const float bias_penalty = step.penalised * rates_.bias_penalty;
  const float user_rate = step.user_step_size * rates_.bias_rate;
  const float item_rate = step.item_step_size * rates_.bias_rate;
  const float day_rate = day_step_size * rates_.bias_rate;
  float squares = 0;
  // `slope` is the score's derivative by the parameter. At zero, the parameter is left alone.
  const auto move = [&](float& parameter, float rate, float slope) {
    if (slope != 0) parameter += rate * (step.error * slope - bias_penalty * parameter);
    squares += parameter * parameter;
  };
  const float level = moment.item_level(item);
  const float scale = moment.user_scale(user);
  // The day's bias takes its share from the lasting one, or a user's first day would move the two too fast.
  move(user.bias, user_rate / (1 + relative_rate(user_day)), 1);
  move(user.drift, user_rate * relative_rate(user_drift), moment.drift);
  move(user.day_bias, day_rate * relative_rate(user_day), moment.today);
  move(user.scale, user_rate * relative_rate(user_scale), moment.scale * level);
  move(user.day_scale, day_rate * relative_rate(user_scale), moment.scale_today * level);
  move(item.bias, item_rate, scale);
  move(item.bin_bias, item_rate * relative_rate(item_bins), moment.bin * scale);
  move(item.weekday_biases[moment.day_of_week], item_rate * relative_rate(item_weekdays),
       moment.weekday * scale);
  move(item.stage_biases[user.stage], item_rate * relative_rate(experience), moment.stage);
  auto knots = packet(user.knot_biases.data());
  knots += user_rate * relative_rate(user_spline) * moment.knots * (step.error - bias_penalty * knots);

  const float penalty = step.penalised * rates_.factor_penalty;
  Packet packet_squares = knots.square();
  const auto move_packet = [&](Eigen::Map<Packet> parameters, float rate, const Packet& slopes) {
    parameters += rate * (step.error * slopes - penalty * parameters);
    packet_squares += parameters.square();
  };
  const float taste_rate = step.user_step_size * rates_.factor_rate;
  for (std::size_t k = 0; k < packets(); ++k) {
    const Packet traits = packet(tail_of(item), k);
    move_packet(packet(tail_of(item), k), step.item_step_size * rates_.factor_rate,
                tastes_at(user, moment, k));
    move_packet(packet(tail_of(user), k), taste_rate, traits);
    move_packet(packet(tail_of(user), packets() + k), taste_rate * relative_rate(factor_drift),
                moment.factor_drift * traits);
    move_packet(packet(tail_of(user), 2 * packets() + k),
                day_step_size * rates_.factor_rate * relative_rate(factor_day),
                moment.factors_today * traits);
  }
  return is_sane(squares + packet_squares.sum());
}

/// Starts a later day or bin from zero. A late rating leaves the current ones alone.
void Temporal::begin_periods(TemporalUser& user, TemporalItem& item, std::int64_t ts_ms) const {
  const double day = day_of(ts_ms);
  if (const std::int32_t date = period_of(day, 1); date > user.day) {
    user.day = date;
    user.day_bias = user.day_scale = 0;
    user.day_adagrad = {};
    for (std::size_t k = 0; k < packets(); ++k) packet(tail_of(user), 2 * packets() + k).setZero();
  }
  if (const std::int32_t bin = period_of(day, kBinDays); bin > item.bin) {
    item.bin = bin;
    item.bin_bias = 0;
  }
}

void Temporal::mature(TemporalUser& user, const Moment& moment, float error, float next_stage_error) const {
  user.mean_day += (moment.day - user.mean_day) / ++user.count;
  if (!uses(Term::experience) || user.stage + 1 == TemporalItem::kStages) return;
  user.readiness += kReadinessShare * (error * error - next_stage_error * next_stage_error - user.readiness);
  if (user.readiness > kReadyToMoveUp) {
    ++user.stage;
    user.readiness = 0;
  }
}

Estimate Temporal::predict(const Interaction& interaction) const {
  const TemporalUser& user = users.read(interaction.user);
  const TemporalItem& item = items.read(interaction.item);
  return {evaluate(user, item, moment_of(user, item, interaction.ts_ms)), std::nullopt};
}

[[gnu::flatten]] Update Temporal::learn(const Interaction& interaction, float score) {
  TemporalUser& user = users.write(interaction.user);
  TemporalItem& item = items.write(interaction.item);
  begin_periods(user, item, interaction.ts_ms);
  const Moment moment = moment_of(user, item, interaction.ts_ms);
  const float predicted = evaluate(user, item, moment);
  const float error = score - predicted;
  const std::uint32_t next_stage = std::min(user.stage + 1, TemporalItem::kStages - 1);
  const float next_stage_error = error + item.stage_biases[user.stage] - item.stage_biases[next_stage];
  if (item.adagrad.fresh()) perturb_item(interaction.item, kFirstDeviation);
  const bool sane = descend(user, item, moment, first_step(user, item, error), user.day_adagrad.after(error));
  mature(user, moment, error, next_stage_error);
  if (uses(Term::user_spline)) place_knot(user, moment.day);
  return conclude(interaction, predicted, sane);
}

Update Temporal::revise(const Interaction& interaction, float change) {
  TemporalUser& user = users.write(interaction.user);
  TemporalItem& item = items.write(interaction.item);
  const Moment moment = moment_of(user, item, interaction.ts_ms);
  const float predicted = evaluate(user, item, moment);
  return conclude(
      interaction, predicted,
      descend(user, item, moment, step_for_change(user, item, change), user.day_adagrad.for_change(change)));
}

}  // namespace freshet::ratings
