#include "online_models/sequence/reranker.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <numeric>
#include <utility>

namespace freshet::sequence {
namespace {

Candidates random_candidates(std::size_t size, Random& random) {
  Candidates candidates{};
  candidates.size = size;
  for (std::size_t place = 0; place < size; ++place) {
    for (auto& column : candidates.features) column[place] = random.normal();
    candidates.embedding_log_shares[place] = -3 * random.uniform();
  }
  for (float& value : candidates.circumstances) value = random.normal();
  return candidates;
}

/// −ln P(outcome) by the formula, in doubles.
double reranker_loss(const Reranker::Weights& weights, const Candidates& candidates, std::size_t outcome) {
  std::vector<double> masses;
  for (std::size_t place = 0; place < candidates.size; ++place) {
    double score = candidates.embedding_log_shares[place];
    for (std::size_t name = 0; name < feature::count; ++name)
      score += double{weights.linear[name]} * candidates.features[name][place];
    for (std::size_t unit = 0; unit < Reranker::kHiddenUnits; ++unit) {
      double sum = 0;
      for (std::size_t name = 0; name < feature::count; ++name)
        sum += double{weights.hidden_by_feature[name][unit]} * candidates.features[name][place];
      for (std::size_t name = 0; name < circumstance::count; ++name)
        sum += double{weights.hidden_by_circumstance[name][unit]} * candidates.circumstances[name];
      score += weights.output[unit] * std::max(sum, 0.0);
    }
    masses.push_back(std::exp(score));
  }
  double other = 0;
  for (std::size_t name = 0; name < circumstance::count; ++name)
    other += double{weights.other[name]} * candidates.circumstances[name];
  masses.push_back(std::exp(other));
  return -std::log(masses[outcome] / std::reduce(masses.begin(), masses.end()));
}

}  // namespace

TEST_CASE("the reranker's probabilities follow its formula, and its gradient matches a numerical one") {
  Random random(11);
  for (const std::size_t size : {1, 8, 13}) {
    const Reranker reranker(true, random);
    const Candidates candidates = random_candidates(size, random);
    Outcomes outcomes;
    reranker.predict(candidates, outcomes);
    for (const std::size_t outcome : {std::size_t{0}, size}) {
      const double loss = reranker_loss(reranker.weights(), candidates, outcome);
      CHECK(outcomes.probabilities[outcome] == doctest::Approx(std::exp(-loss)).epsilon(1e-5));

      using Flat = std::array<float, sizeof(Reranker::Weights) / sizeof(float)>;
      const auto gradient = std::bit_cast<Flat>(reranker.gradient(candidates, outcomes, outcome));
      for (std::size_t i = 0; i < gradient.size(); ++i) {
        auto nudged = std::bit_cast<Flat>(reranker.weights());
        const double before = std::exchange(nudged[i], nudged[i] + 1e-5F);
        const double rise =
            reranker_loss(std::bit_cast<Reranker::Weights>(nudged), candidates, outcome) - loss;
        CHECK(gradient[i] == doctest::Approx(rise / (nudged[i] - before)).epsilon(1e-3));
      }
    }
  }
}

}  // namespace freshet::sequence
