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
  Audience(const State& state, Index user, std::int64_t ts_ms)
      : state_(state), user_(user), ts_ms_(ts_ms), history_(state.histories.of(user, state.items)) {}
  /// Solves for a visitor's bias and vector with the items fixed. Each item is listed once, oldest first.
  Audience(const State& state, std::span<const Rated> ratings, std::int64_t ts_ms);

  [[nodiscard]] bool personal() const { return user_ != kUnknown || !visited_.empty(); }
  [[nodiscard]] bool is_visitor() const { return !visited_.empty(); }
  [[nodiscard]] bool has_rated(Index item) const {
    return is_visitor() ? std::ranges::binary_search(visited_, item) : history_.contains(item);
  }
  /// What they rated last. Call these two only if the state has a sequence model.
  [[nodiscard]] sequence::Context context() const;
  /// How likely it is that what they choose next has nothing to do with that.
  [[nodiscard]] float chance_of_fresh_start() const;
  /// The predicted rating. `item` may be kUnknown.
  [[nodiscard]] double rating(Index item) const;
  /// The quicker standard score, to order candidates by.
  [[nodiscard]] float rough_score(Index item) const;

 private:
  [[nodiscard]] Interaction interaction_with(Index item) const { return {user_, item, ts_ms_}; }

  const State& state_;
  Index user_;
  std::int64_t ts_ms_;
  catalogue::Histories::History history_;
  std::vector<Index> visited_;  // A visitor's items, sorted.
  sequence::Context visit_;     // The same in order, for a sequence model.
  std::vector<float> taste_;    // A visitor's bias and vector.
};

}  // namespace freshet::ratings
