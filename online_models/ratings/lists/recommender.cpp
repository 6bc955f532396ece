#include "online_models/ratings/lists/recommender.hpp"

#include <numeric>

#include "online_models/ratings/gradient/least_squares.hpp"

namespace freshet::ratings {
namespace {

/// The noise of a rating over the variance of users' biases, and of their factors.
constexpr Penalties kVisitorPenalties{.bias = 4, .vector = 6};
/// How many more candidates than places a list has.
constexpr std::size_t kSpareCandidates = 40;

}  // namespace

Audience::Audience(const State& state, std::span<const Rated> ratings, std::int64_t ts_ms)
    : Audience(state, kUnknown, ts_ms) {
  if (ratings.empty()) return;
  RidgeRegression regression(state.settings.factors, kVisitorPenalties);
  for (const auto [item, rating] : ratings) {
    regression.add(state.method->item_vector(item), state.scale.standardise(rating) - rough_score(item));
    visited_.push_back(item);
    if (state.sequence && state.sequence->items().live(item)) state.sequence->extend(visit_, item);
  }
  std::ranges::sort(visited_);
  taste_.resize(state.settings.factors + 1);
  regression.solve(taste_);
}

bool Audience::has_rated(Index item) const {
  if (user_ == kUnknown) return std::ranges::binary_search(visited_, item);
  return state_.histories.contains(user_, item, state_.items);
}

sequence::Context Audience::context() const {
  return user_ == kUnknown ? visit_ : state_.sequence->context_of(user_);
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

void Recommender::find_trending(const State& state, const Audience& audience,
                                const catalogue::ListFilter& filter, std::size_t wanted, Effort effort) {
  const Trending& trending = state.trending;
  const auto offer = [&](Index item, Trending::Weight weight) {
    const float score = trending.log_count(weight);
    if (score > trending_.threshold() && !audience.has_rated(item) && filter.allows(item)) {
      trending_.offer(score, item);
    }
  };
  trending_.reset(wanted);
  for (const auto [weight, item] : trending.leaders()) offer(static_cast<Index>(item), weight);
  if (trending_.best().size() == wanted) return;

  // The leaders are rated, hidden or without the tag, so fill up from the other items.
  const auto offer_other = [&](Index item) {
    if (!trending.leads(item)) offer(item, trending.weight(item));
  };
  const Index end = state.items.end();
  if (filter.candidate_count() < end) return filter.for_each_candidate(offer_other);
  if (trending.leaders().size() == state.items.size()) return;
  // Only a stretch of the catalogue is scanned. It moves with the clock, so every item gets its turn.
  Index item = Random(static_cast<std::uint64_t>(state.clock_ms)).below(end);
  for (Index seen = 0; seen < std::min(end, static_cast<Index>(effort)); ++seen) {
    if (seen >= static_cast<Index>(Effort::per_event) && trending_.best().size() == wanted) break;
    offer_other(item);
    item = item + 1 == end ? 0 : item + 1;
  }
}

sequence::Guidance Recommender::guidance_from_trending(const Audience& audience,
                                                       const catalogue::ListFilter& filter) {
  constexpr float kLeastLogCount = -8;
  constexpr float kToOrderOne = 0.5F;
  suggestions_.clear();
  for (const auto [log_count, item] :
       trending_.best().first(std::min(trending_.best().size(), kSpareCandidates))) {
    suggestions_.push_back({kToOrderOne * std::max(log_count, kLeastLogCount), item});
  }
  return {.allowed = [&](Index item) { return !audience.has_rated(item) && filter.allows(item); },
          .suggestions = suggestions_};
}

sequence::Guidance Recommender::guidance_for_learning(const State& state, const Audience& audience,
                                                      const catalogue::ListFilter& filter) {
  find_trending(state, audience, filter, kSpareCandidates, Effort::per_event);
  return guidance_from_trending(audience, filter);
}

void Recommender::find_sequels(const State& state, const Audience& audience,
                               const catalogue::ListFilter& filter, std::size_t n) {
  sequence::Ranking ranking;
  state.sequence->rank(audience.context(), guidance_from_trending(audience, filter), ranking);
  ranking.likeliest(n + kSpareCandidates, sequels_);
  if (ranking.size() >= n) return;
  // The other trending items fill a long list, as less likely than any from the sequence model.
  const float least = ranking.size() == 0 ? 0 : sequels_.best().back().score;
  for (const auto [log_count, item] : trending_.best()) {
    if (std::ranges::find(sequels_.best(), item, &Scored::index) != sequels_.best().end()) continue;
    sequels_.offer(least + log_count - trending_.best().front().score, item);
  }
}

std::span<const Scored> Recommender::recommend(const State& state, const Audience& audience,
                                               const catalogue::ListFilter& filter, std::size_t n,
                                               Effort effort) {
  find_trending(state, audience, filter, n + kSpareCandidates, effort);
  const bool by_sequence = state.sequence && audience.personal();
  if (by_sequence) find_sequels(state, audience, filter, n);
  const auto candidates = (by_sequence ? sequels_ : trending_).best();
  best_.reset(n);
  for (const auto [log_chance, item] : candidates) {
    best_.offer(log_chance + state.settings.rating_weight * audience.rough_score(item), item);
  }
  return best_.best();
}

}  // namespace freshet::ratings
