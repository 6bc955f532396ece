#include "online_models/ratings/lists/audience.hpp"

#include <numeric>

#include "online_models/ratings/gradient/least_squares.hpp"

namespace freshet::ratings {
namespace {

/// The noise of a rating over the variance of users' biases, and of their factors.
constexpr Penalties kVisitorPenalties{.bias = 4, .vector = 6};

}  // namespace

Audience::Audience(const State& state, std::span<const Rated> ratings, std::int64_t ts_ms)
    : Audience(state, kUnknown, ts_ms) {
  if (ratings.empty()) return;
  RidgeRegression regression(state.settings.factors, kVisitorPenalties);
  for (const auto [item, rating] : ratings) {
    regression.add(state.method->item_vector(item), state.scale.standardise(rating) - rough_score(item));
    visited_.push_back(item);
    if (state.sequence && state.sequence->items().live(item))
      state.sequence->extend(visit_, item, state.liking(rating));
  }
  std::ranges::sort(visited_);
  taste_.resize(state.settings.factors + 1);
  regression.solve(taste_);
}

sequence::Context Audience::context() const {
  return user_ == kUnknown ? visit_ : state_.sequence->context_of(user_);
}

float Audience::chance_of_fresh_start() const {
  constexpr float kAfterPause = 0.15F;
  constexpr float kAfterYear = 0.25F;
  constexpr float kMonthMs = 30 * 86'400'000.0F;
  constexpr float kMonthsInYear = 12;
  const sequence::SequenceModel& sequence = *state_.sequence;
  if (!sequence.begins_session(user_, ts_ms_)) return 0;
  const float months =
      std::clamp(static_cast<float>(sequence.absence_ms(user_, ts_ms_)) / kMonthMs, 1.0F, kMonthsInYear);
  return std::lerp(sequence.habits().knows_pauses() ? kAfterPause : 0, kAfterYear,
                   std::log(months) / std::log(kMonthsInYear));
}

float Audience::rough_score(Index item) const {
  const float score = state_.method->rough_score(interaction_with(item));
  if (taste_.empty()) return score;
  const auto traits = state_.method->item_vector(item);
  return std::inner_product(traits.begin(), traits.end(), taste_.begin() + 1, score + taste_.front());
}

double Audience::rating(Index item) const {
  return state_.rating_for(taste_.empty() ? state_.method->predict(interaction_with(item)).score
                                          : rough_score(item));
}

}  // namespace freshet::ratings
