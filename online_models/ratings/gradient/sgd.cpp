#include "online_models/ratings/gradient/sgd.hpp"

namespace freshet::ratings {

inline float Sgd::evaluate(const SgdHead& user, const SgdHead& item) const {
  return user.bias + item.bias + affinity(tail_of(user), tail_of(item));
}

inline bool Sgd::descend(SgdHead& user, SgdHead& item, GradientStep step) const {
  const float bias_penalty = step.penalised * rates_.bias_penalty;
  user.bias += step.user_step_size * rates_.bias_rate * (step.error - bias_penalty * user.bias);
  item.bias += step.item_step_size * rates_.bias_rate * (step.error - bias_penalty * item.bias);
  const float penalty = step.penalised * rates_.factor_penalty;
  Packet squares = Packet::Zero();
  for (std::size_t k = 0; k < packets(); ++k) {
    auto taste = packet(tail_of(user), k);
    auto traits = packet(tail_of(item), k);
    const Packet old_taste = taste;
    taste += step.user_step_size * rates_.factor_rate * (step.error * traits - penalty * taste);
    traits += step.item_step_size * rates_.factor_rate * (step.error * old_taste - penalty * traits);
    squares += taste.square() + traits.square();
  }
  return is_sane(squares.sum() + user.bias * user.bias + item.bias * item.bias);
}

Estimate Sgd::predict(const Interaction& interaction) const {
  return {evaluate(users.read(interaction.user), items.read(interaction.item)), std::nullopt};
}

[[gnu::flatten]] Update Sgd::learn(const Interaction& interaction, float score) {
  SgdHead& user = users.write(interaction.user);
  SgdHead& item = items.write(interaction.item);
  const float predicted = evaluate(user, item);
  if (item.adagrad.fresh()) perturb_item(interaction.item, kFirstDeviation);
  return conclude(interaction, predicted, descend(user, item, first_step(user, item, score - predicted)));
}

Update Sgd::revise(const Interaction& interaction, float change) {
  SgdHead& user = users.write(interaction.user);
  SgdHead& item = items.write(interaction.item);
  const float predicted = evaluate(user, item);
  return conclude(interaction, predicted, descend(user, item, step_for_change(user, item, change)));
}

}  // namespace freshet::ratings
