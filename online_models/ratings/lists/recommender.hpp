#pragma once

#include "online_models/ratings/lists/audience.hpp"

namespace freshet::ratings {

/// Makes lists: takes the unrated items that are likeliest to be rated next, and orders them by the log of
/// that plus `rating_weight` times the predicted score. Reusing one allocates nothing.
class Recommender {
 public:
  /// How many items beyond the trending leaders a list may look at.
  enum class Effort : Index { per_event = 4096, exhaustive = kUnknown };

  /// The best `n`, best first. Valid until the next call.
  std::span<const Scored> recommend(const State& state, const Audience& audience,
                                    const catalogue::ListFilter& filter, std::size_t n, Effort effort);

  /// The trending items that it chose from, first those that trend most.
  [[nodiscard]] std::span<const Scored> trending() const { return trending_.best(); }
  /// The same in `shape`, and with a chance for items that nobody has rated.
  std::span<const catalogue::Listed> list(const State& state, const Audience& audience,
                                          const catalogue::ListFilter& filter, catalogue::ListShape shape,
                                          Effort effort);

  /// What the sequence model is told when it ranks for a list. Valid until the next call.
  sequence::Guidance guidance(const State& state, const Audience& audience,
                              const catalogue::ListFilter& filter, Effort effort);

 private:
  void find_trending(const State& state, const Audience& audience, const catalogue::ListFilter& filter,
                     std::size_t wanted, Effort effort);
  void find_personal(const State& state, const Audience& audience, const catalogue::ListFilter& filter,
                     std::size_t wanted, Effort effort);
  void fill_with_trending();

  TopK trending_;
  std::vector<Scored> suggestions_;
  TopK personal_;
  TopK best_;
  std::vector<catalogue::Listed> list_;
};

}  // namespace freshet::ratings
