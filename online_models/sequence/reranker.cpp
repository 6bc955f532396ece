#include "online_models/sequence/reranker.hpp"

#include <bit>
#include <numeric>

#include "online_models/core/archive.hpp"

namespace freshet::sequence {
namespace {

/// As many hidden units as fit in the vector registers at once, each for a packet's worth of candidates.
constexpr std::size_t kUnitsAtOnce = 8;
using Activations = std::array<Packet, kUnitsAtOnce>;

[[gnu::always_inline]] inline Activations activate(const Reranker::Weights& weights, const float* biases,
                                                   const Candidates& candidates, std::size_t first_place,
                                                   std::size_t first_unit) {
  Activations sums;
#pragma GCC unroll 8
  for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit) sums[unit] = biases[first_unit + unit];
  for (std::size_t name = 0; name < feature::count; ++name) {
    const Packet values = packet(&candidates.features[name][first_place]);
#pragma GCC unroll 8
    for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit)
      sums[unit] += values * weights.hidden_by_feature[name][first_unit + unit];
  }
#pragma GCC unroll 8
  for (Packet& sum : sums) sum = sum.max(0);
  return sums;
}

/// The products of each of `columns` with `weights`, summed a packet at a time.
[[gnu::always_inline]] inline Activations weigh(const std::array<Candidates::Column, kUnitsAtOnce>& columns,
                                                const Candidates::Column& weights, std::size_t count) {
  Activations sums;
#pragma GCC unroll 8
  for (Packet& sum : sums) sum = 0;
  for (std::size_t first = 0; first < count; first += kPacketSize) {
#pragma GCC unroll 8
    for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit)
      sums[unit] += packet(&columns[unit][first]) * packet(&weights[first]);
  }
  return sums;
}

float dot(const Candidates::Column& left, const Candidates::Column& right, std::size_t count) {
  Packet sums = Packet::Zero();
  for (std::size_t first = 0; first < count; first += kPacketSize)
    sums += packet(&left[first]) * packet(&right[first]);
  return sums.sum();
}

/// Multiplies the weights of the features, for each unit, by `change`.
Reranker::Weights in_basis(const Whitening::Matrix& change, const Reranker::Weights& weights) {
  using Linear = Eigen::Vector<float, feature::count>;
  using ByUnit = Eigen::Vector<float, Reranker::kHiddenUnits>;
  Reranker::Weights changed = weights;
  Linear::Map(changed.linear.data()) = change.lazyProduct(Linear::Map(weights.linear.data()));
  for (int to = 0; to < change.rows(); ++to) {
    ByUnit sum = ByUnit::Zero();
    for (int from = 0; from < change.cols(); ++from)
      sum += change(to, from) * ByUnit::Map(weights.hidden_by_feature[from].data());
    ByUnit::Map(changed.hidden_by_feature[to].data()) = sum;
  }
  return changed;
}

}  // namespace

Reranker::Reranker(bool corrects, Random& random) : corrects_(corrects) {
  constexpr double kHiddenDeviation = 0.3;
  constexpr double kOutputDeviation = 0.1;  // Small, so that an untrained network says little.
  const auto randomise = [&](Hidden& row, double deviation) {
    for (float& weight : row) weight = static_cast<float>(deviation * random.normal());
  };
  for (Hidden& row : weights_.hidden_by_feature) randomise(row, kHiddenDeviation);
  for (Hidden& row : weights_.hidden_by_circumstance) randomise(row, kHiddenDeviation);
  randomise(weights_.output, kOutputDeviation);
  // What holds for any listener, so that the first lists already follow the counts.
  weights_.linear[feature::support] = 2;
  weights_.linear[feature::tags_of_recent] = 0.5F;
  weights_.linear[feature::is_successor] = 1;
  weights_.linear[feature::successor_share] = 2;
  weights_.linear[feature::same_predecessor] = 2;
}

Reranker::Hidden Reranker::hidden_biases(const Candidates& candidates) const {
  Hidden biases{};
  for (std::size_t name = 0; name < circumstance::count; ++name) {
    for (std::size_t unit = 0; unit < kHiddenUnits; ++unit)
      biases[unit] += candidates.circumstances[name] * weights_.hidden_by_circumstance[name][unit];
  }
  return biases;
}

void Reranker::predict(const Candidates& candidates, Outcomes& outcomes) const {
  const Hidden biases = hidden_biases(candidates);
  for (std::size_t first = 0; first < candidates.size; first += kPacketSize) {
    Packet scores = packet(&candidates.embedding_log_shares[first]);
    if (corrects_) {
      for (std::size_t name = 0; name < feature::count; ++name)
        scores += weights_.linear[name] * packet(&candidates.features[name][first]);
      for (std::size_t first_unit = 0; first_unit < kHiddenUnits; first_unit += kUnitsAtOnce) {
        const Activations active = activate(weights_, biases.data(), candidates, first, first_unit);
#pragma GCC unroll 8
        for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit)
          scores += weights_.output[first_unit + unit] * active[unit];
      }
    }
    packet(&outcomes.scores[first]) = scores;
  }
  const std::size_t other = candidates.size;
  std::fill(outcomes.scores.begin() + other, outcomes.scores.begin() + padded(other + 1), kNoScore);
  if (!candidates.complete) {
    outcomes.scores[other] = std::inner_product(weights_.other.begin(), weights_.other.end(),
                                                candidates.circumstances.begin(), 0.0F);
  }
  outcomes.log_total = softmax(outcomes.scores.data(), other + 1, outcomes.probabilities.data());
}

Reranker::Weights Reranker::gradient(const Candidates& candidates, const Outcomes& outcomes,
                                     std::size_t place) const {
  const std::size_t size = candidates.size;
  Candidates::Column errors;
  std::copy_n(outcomes.probabilities.begin(), padded(size + 1), errors.begin());
  errors[place] -= 1;

  Weights slope{};
  for (std::size_t name = 0; name < circumstance::count; ++name)
    slope.other[name] = errors[size] * candidates.circumstances[name];
  if (!corrects_) return slope;
  errors[size] = 0;
  for (std::size_t name = 0; name < feature::count; ++name)
    slope.linear[name] = dot(errors, candidates.features[name], size);

  const Hidden biases = hidden_biases(candidates);
  for (std::size_t first_unit = 0; first_unit < kHiddenUnits; first_unit += kUnitsAtOnce) {
    // The errors of the candidates that excite each unit.
    alignas(Packet) std::array<Candidates::Column, kUnitsAtOnce> passed;
    Activations by_output;
    Activations by_bias;
    by_output.fill(Packet::Zero());
    by_bias.fill(Packet::Zero());
    for (std::size_t first = 0; first < size; first += kPacketSize) {
      const Activations active = activate(weights_, biases.data(), candidates, first, first_unit);
      for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit) {
        constexpr float kSteep = 1e30F;  // Turns an activation into 0 or 1 without a branch.
        packet(&passed[unit][first]) = packet(&errors[first]) * (active[unit] * kSteep).min(1);
        by_output[unit] += packet(&errors[first]) * active[unit];
        by_bias[unit] += packet(&passed[unit][first]);
      }
    }
    for (std::size_t name = 0; name < feature::count; ++name) {
      const Activations sums = weigh(passed, candidates.features[name], size);
      for (std::size_t unit = 0; unit < kUnitsAtOnce; ++unit)
        slope.hidden_by_feature[name][first_unit + unit] =
            weights_.output[first_unit + unit] * sums[unit].sum();
    }
    for (std::size_t offset = 0; offset < kUnitsAtOnce; ++offset) {
      const std::size_t unit = first_unit + offset;
      slope.output[unit] = by_output[offset].sum();
      const float bias_slope = weights_.output[unit] * by_bias[offset].sum();
      for (std::size_t name = 0; name < circumstance::count; ++name)
        slope.hidden_by_circumstance[name][unit] = bias_slope * candidates.circumstances[name];
    }
  }
  return slope;
}

// Features are bounded and so is each step, so weights stay finite whatever the input.
void Reranker::descend(const Weights& gradient, float importance) {
  using Flat = std::array<float, sizeof(Weights) / sizeof(float)>;
  constexpr float kRate = 0.12F;
  // Old gradients fade, so that the model can still change its mind after years, but never to a denormal.
  constexpr float kMemory = 0.99999F;
  constexpr float kTrickle = 1e-12F;
  whitening_.learn(gradient.linear);
  auto steps = std::bit_cast<Flat>(in_basis(whitening_.matrix(), gradient));
  auto squares = std::bit_cast<Flat>(squared_gradients_);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] *= importance;
    squares[i] = squares[i] * kMemory + steps[i] * steps[i] + kTrickle;
    steps[i] *= kRate / std::sqrt(squares[i] + 1);
  }
  squared_gradients_ = std::bit_cast<Weights>(squares);
  steps = std::bit_cast<Flat>(in_basis(whitening_.matrix(), std::bit_cast<Weights>(steps)));
  auto weights = std::bit_cast<Flat>(weights_);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= steps[i];
  weights_ = std::bit_cast<Weights>(weights);
}

void Reranker::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("sequence.reranker", 2, {.oldest = 1});
  archive(weights_, squared_gradients_);
  if (version > 1) return archive(whitening_);
  squared_gradients_ = {};  // They were of other features, in another basis.
}

}  // namespace freshet::sequence
