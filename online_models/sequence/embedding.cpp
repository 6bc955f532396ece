#include "online_models/sequence/embedding.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/prefetch.hpp"

namespace freshet::sequence {

Embedding::Embedding(const Settings& settings, Random& random) : settings_(settings) {
  for (std::size_t age = 0; age < kLongestContext; ++age) {
    weights_[age] = age == 0 ? 1 : weights_[age - 1] * settings.context_decay;
    weight_totals_[age + 1] = weight_totals_[age] + weights_[age];
  }
  Vector::Map(start_exit_.data()) = noise(random);
}

// Points that coincide have no gradient, so none may start exactly on another.
Vector Embedding::noise(Random& random) const {
  constexpr float kLength = 0.1F;
  Vector direction = Vector::Zero();
  for (int i = 0; i < settings_.dimensions; ++i) direction[i] = static_cast<float>(random.uniform() - 0.5);
  return kLength * direction.normalized();
}

Vector Embedding::position(const Context& context) const {
  if (context.at_start()) {
    constexpr float kMostShareOfTaste = 0.7F;
    const float share = kMostShareOfTaste * context.taste_weight / (context.taste_weight + 1);
    return (1 - share) * Vector::Map(start_exit_.data()) + share * Vector::Map(context.taste.data());
  }
  const std::size_t length = context_length(context);
  Vector sum = Vector::Zero();
  for (std::size_t age = 0; age < length; ++age)
    sum += weights_[age] * Vector::Map(exit(context.latest[age].index).data());
  return sum * (1 / weight_totals_[length]);
}

void Embedding::gradient(const Context& context, std::span<const Index> compared, Gradient& result) const {
  const Vector from = position(context);
  std::array<float, padded(kMostNegatives + 1)> shares;
  packet(&shares[padded(compared.size()) - kPacketSize]) = kNoScore;
  for (std::size_t i = 0; i < compared.size(); ++i) {
    result.entries[i] = Vector::Map(entry(compared[i]).data()) - from;
    shares[i] = -result.entries[i].squaredNorm();
  }
  softmax(shares.data(), compared.size(), shares.data());
  shares[0] -= 1;

  Vector by_position = Vector::Zero();
  for (std::size_t i = 0; i < compared.size(); ++i) {
    result.entries[i] *= -2 * shares[i];
    by_position -= result.entries[i];
  }
  const std::size_t length = std::max<std::size_t>(context_length(context), 1);
  for (std::size_t age = 0; age < length; ++age)
    result.exits[age] = weights_[age] / weight_totals_[length] * by_position;
}

void Embedding::add(Index item, const Context& context, Random& random) {
  entries_.reach(item);
  exits_.reach(item);
  squared_gradients_.reach(item);
  const Vector beside = position(context);
  Vector::Map(entries_.write(item).data()) = beside + noise(random);
  Vector::Map(exits_.write(item).data()) = beside + noise(random);
  squared_gradients_.clear(item);
}

// No step is longer than the learning rate, so coordinates stay finite whatever the input.
[[gnu::always_inline]] inline void Embedding::descend(const Vector& gradient, float& squared_gradients,
                                                      Point& point, Point* coupled) const {
  squared_gradients += gradient.squaredNorm();
  const float rate = settings_.learning_rate / std::sqrt(1 + squared_gradients);
  const Vector step = rate * gradient;
  Vector::Map(point.data()) -= step;
  if (coupled != nullptr) Vector::Map(coupled->data()) -= settings_.coupling * step;
}

void Embedding::learn(const Context& context, Index item, const Items& items, Random& random, float worth) {
  std::array<Index, kMostNegatives + 1> chosen;
  chosen[0] = item;
  for (const ItemRef earlier : context.history().first(context_length(context))) {
    prefetch_object(exit(earlier.index));
    prefetch_object(entry(earlier.index));
    prefetch_object(squared_gradients_.read(earlier.index));
  }
  const std::span negatives = std::span(chosen).subspan(1, settings_.negatives);
  const std::span compared = std::span(chosen).first(1 + items.draw(negatives, settings_.popularity, random));
  for (const Index other : compared) prefetch_object(entry(other));

  Gradient slope;
  gradient(context, compared, slope);
  if (worth != 1) {
    for (Vector& part : std::span(slope.entries).first(compared.size())) part *= worth;
    for (Vector& part : std::span(slope.exits).first(std::max<std::size_t>(context_length(context), 1)))
      part *= worth;
  }
  // Most drawn items already lie so far away that moving them is not worth the memory traffic.
  constexpr float kNegligibleOfEvenShare = 0.5F;
  const float negligible = kNegligibleOfEvenShare / static_cast<float>(compared.size());
  std::array<std::uint16_t, kMostNegatives + 1> movers;
  std::size_t mover_count = 0;
  for (std::size_t i = 0; i < compared.size(); ++i) {
    movers[mover_count] = i;
    mover_count += slope.entries[i].squaredNorm() > negligible * negligible ? 1 : 0;
  }
  for (const std::size_t i : std::span(movers).first(mover_count)) {
    prefetch_object(exit(compared[i]));
    prefetch_object(squared_gradients_.read(compared[i]));
  }
  for (const std::size_t i : std::span(movers).first(mover_count)) {
    const Index moved = compared[i];
    descend(slope.entries[i], squared_gradients_.write(moved).entry, entries_.write(moved),
            &exits_.write(moved));
  }
  if (context.at_start()) descend(slope.exits[0], start_squared_gradients_, start_exit_, nullptr);
  for (std::size_t age = 0; age < context_length(context); ++age) {
    const Index moved = context.latest[age].index;
    descend(slope.exits[age], squared_gradients_.write(moved).exit, exits_.write(moved),
            &entries_.write(moved));
  }
}

void Embedding::transfer(Archive& archive) {
  archive.section("sequence.embedding", 1);
  archive(entries_, exits_, squared_gradients_, start_exit_, start_squared_gradients_);
}

}  // namespace freshet::sequence
