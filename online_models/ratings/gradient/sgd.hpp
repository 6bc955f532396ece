#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/ratings/gradient/gradient_method.hpp"

namespace freshet::ratings {

struct SgdHead {
  float bias = 0;
  AdaGrad adagrad;
  FRESHET_LAYOUT(SgdHead, 0, 238061, bias, adagrad)
};

/// score = b_u + b_i + p_u · q_i, with one AdaGrad step per rating on the squared error and an L2 penalty
/// (Koren, Bell and Volinsky, "Matrix Factorization Techniques for Recommender Systems", 2009).
class Sgd final : public GradientMethod<SgdHead, SgdHead> {
 public:
  static constexpr std::string_view kName = "sgd";

  Sgd(std::size_t factors, Rates rates)
      : GradientMethod(kName, factors, packets_for(factors), packets_for(factors)), rates_(rates) {}

  [[nodiscard]] std::unique_ptr<Method> clone() const override { return std::make_unique<Sgd>(*this); }
  [[nodiscard]] Estimate predict(const Interaction& interaction) const override;
  Update learn(const Interaction& interaction, float score) override;
  Update revise(const Interaction& interaction, float change) override;

 private:
  [[nodiscard]] float evaluate(const SgdHead& user, const SgdHead& item) const;
  /// Returns whether the parameters are still sane.
  bool descend(SgdHead& user, SgdHead& item, GradientStep step) const;

  Rates rates_;
};

}  // namespace freshet::ratings
