#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/sequence/whitening.hpp"

namespace freshet::sequence {

/// A distribution over the candidates and one more outcome, "any other item", whose place is the last.
struct Outcomes {
  alignas(Packet) Candidates::Column scores;  ///< ln P, plus `log_total`.
  alignas(Packet) Candidates::Column probabilities;
  float log_total;
};

/// Corrects the embedding's scores by what the counts and the listener's history say:
///
///     score(candidate) = ln P_embedding + w·x + v·max(0, A·x + B·c)        score(any other) = u·c
///
/// for features x and circumstances c, with a softmax over all of them.
class Reranker {
 public:
  static constexpr std::size_t kHiddenUnits = 16;

  /// Every member is an array of floats, so that a step treats them all alike.
  struct Weights {
    std::array<std::array<float, kHiddenUnits>, feature::count> hidden_by_feature;            // A
    std::array<std::array<float, kHiddenUnits>, circumstance::count> hidden_by_circumstance;  // B
    std::array<float, kHiddenUnits> output;                                                   // v
    std::array<float, feature::count> linear;                                                 // w
    std::array<float, circumstance::count> other;                                             // u
    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Weights, 1, 482483, hidden_by_feature, hidden_by_circumstance, output, linear, other)
  };

  /// Unless it `corrects`, it leaves the candidates' scores alone and learns only the share of the others.
  Reranker(bool corrects, Random& random);

  [[nodiscard]] const Weights& weights() const { return weights_; }

  void predict(const Candidates& candidates, Outcomes& outcomes) const;
  /// Of −ln P of the outcome at `place`, given what `predict` said.
  [[nodiscard]] Weights gradient(const Candidates& candidates, const Outcomes& outcomes,
                                 std::size_t place) const;
  /// One AdaGrad step, in the basis of the whitened features.
  void descend(const Weights& gradient, float importance = 1);

  void transfer(Archive& archive);

 private:
  using Hidden = std::array<float, kHiddenUnits>;

  [[nodiscard]] Hidden hidden_biases(const Candidates& candidates) const;

  bool corrects_;
  Weights weights_{};
  Weights squared_gradients_{};
  Whitening whitening_;
};

}  // namespace freshet::sequence
