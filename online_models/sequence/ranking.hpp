#pragma once

#include <vector>

#include "online_models/sequence/reranker.hpp"

namespace freshet::sequence {

/// Shifts scores so that their exponentials sum to exp(log_mass). Those that are kNoScore stay so.
void normalise(std::vector<float>& scores, float log_mass);

/// The likely next items in one context. About 35 kB, meant for the stack: `Ranking ranking;`.
class Ranking {
 public:
  [[nodiscard]] std::size_t size() const { return candidates_.size; }
  [[nodiscard]] Index item(std::size_t place) const { return candidates_.items[place]; }
  [[nodiscard]] float log_probability(std::size_t place) const {
    return outcomes_.scores[place] - outcomes_.log_total;
  }
  /// That an item which is no candidate comes next.
  [[nodiscard]] float other_log_probability() const { return log_probability(size()); }

  /// Resets `best` to the `count` likeliest candidates, each scored by its log-probability.
  void likeliest(std::size_t count, TopK& best) const;
  /// Likewise by the embedding alone.
  void nearest(std::size_t count, TopK& best) const;

 private:
  friend class SequenceModel;

  Candidates candidates_;
  Outcomes outcomes_;
};

/// `likeliest`, if `other` holds with the probability `share` and `one` otherwise.
void likeliest_of_mixture(const Ranking& one, const Ranking& other, float share, std::size_t count,
                          TopK& best);

}  // namespace freshet::sequence
