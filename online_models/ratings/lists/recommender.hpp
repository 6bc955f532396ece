#pragma once

#include "online_models/ratings/state.hpp"

namespace freshet::ratings {

/// Whom a list is for: a user that the model holds, a visitor known by a few ratings, or a stranger.
class Audience {
 public:
  struct Rated {
    Index item;
    double rating;
  };

  /// `user` may be kUnknown.
  Audience(const State& state, Index user, std::int64_t ts_ms) : state_(state), user_(user), ts_ms_(ts_ms) {}
  /// Solves for a visitor's bias and vector with the items fixed. Each item is listed once, oldest first.
  Audience(const State& state, std::span<const Rated> ratings, std::int64_t ts_ms);

  [[nodiscard]] bool personal() const { return user_ != kUnknown || !visited_.empty(); }
  [[nodiscard]] bool has_rated(Index item) const;
  /// What they rated last. Call it only if the state has a sequence model.
  [[nodiscard]] sequence::Context context() const;
  /// The predicted rating. `item` may be kUnknown.
  [[nodiscard]] double rating(Index item) const;
  /// The quicker standard score, to order candidates by.
  [[nodiscard]] float rough_score(Index item) const;

 private:
  [[nodiscard]] Interaction interaction_with(Index item) const { return {user_, item, ts_ms_}; }

  const State& state_;
  Index user_;
  std::int64_t ts_ms_;
  std::vector<Index> visited_;  // A visitor's items, sorted.
  sequence::Context visit_;     // The same in order, for a sequence model.
  std::vector<float> taste_;    // A visitor's bias and vector.
};

/// Makes lists: takes the unrated items that are likeliest to be rated next, and orders them by the log of
/// that plus `rating_weight` times the predicted score. Reusing one allocates nothing.
class Recommender {
 public:
  /// How many items beyond the trending leaders a list may look at.
  enum class Effort : Index { per_event = 4096, exhaustive = kUnknown };

  /// The best `n`, best first. Valid until the next call.
  std::span<const Scored> recommend(const State& state, const Audience& audience,
                                    const catalogue::ListFilter& filter, std::size_t n, Effort effort);

  /// What the sequence model is told when it ranks for a list. Valid until the next call.
  sequence::Guidance guidance_for_learning(const State& state, const Audience& audience,
                                           const catalogue::ListFilter& filter);

 private:
  void find_trending(const State& state, const Audience& audience, const catalogue::ListFilter& filter,
                     std::size_t wanted, Effort effort);

  sequence::Guidance guidance_from_trending(const Audience& audience, const catalogue::ListFilter& filter);
  void find_sequels(const State& state, const Audience& audience, const catalogue::ListFilter& filter,
                    std::size_t n);

  TopK trending_;
  std::vector<Scored> suggestions_;
  TopK sequels_;
  TopK best_;
};

}  // namespace freshet::ratings
