#include "online_models/ratings/sgd.hpp"

namespace freshet::ratings {

inline float Sgd::evaluate(const SgdHead& user, const SgdHead& item) const {
  return user.bias + item.bias + affinity(tail_of(user), tail_of(item));
}

inline bool Sgd::descend(SgdHead& user, SgdHead& item, Step step) const {
  const float bias_penalty = step.penalised * rates_.bias_penalty;
  user.bias += step.user_pace * rates_.bias_rate * (step.error - bias_penalty * user.bias);
  item.bias += step.item_pace * rates_.bias_rate * (step.error - bias_penalty * item.bias);
  const float penalty = step.penalised * rates_.factor_penalty;
  Packet squares = Packet::Zero();
  for (std::size_t k = 0; k < packets(); ++k) {
    auto taste = packet(tail_of(user), k);
    auto traits = packet(tail_of(item), k);
    const Packet old_taste = taste;
    taste += step.user_pace * rates_.factor_rate * (step.error * traits - penalty * taste);
    traits += step.item_pace * rates_.factor_rate * (step.error * old_taste - penalty * traits);
    squares += taste.square() + traits.square();
  }
  return is_sane(squares.sum() + user.bias * user.bias + item.bias * item.bias);
}

Estimate Sgd::predict(const Encounter& encounter) const {
  return {evaluate(users.read(encounter.user), items.read(encounter.item)), std::nullopt};
}

[[gnu::flatten]] Lesson Sgd::learn(const Encounter& encounter, float score) {
  SgdHead& user = users.write(encounter.user);
  SgdHead& item = items.write(encounter.item);
  const float predicted = evaluate(user, item);
  if (item.pace.fresh()) scatter_item(encounter.item, kFirstDeviation);
  return conclude(encounter, predicted, descend(user, item, first_step(user, item, score - predicted)));
}

Lesson Sgd::revise(const Encounter& encounter, float change) {
  SgdHead& user = users.write(encounter.user);
  SgdHead& item = items.write(encounter.item);
  const float predicted = evaluate(user, item);
  return conclude(encounter, predicted, descend(user, item, revising_step(user, item, change)));
}

}  // namespace freshet::ratings
