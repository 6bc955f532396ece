#include "online_models/ratings/lists/recommender.hpp"

#include "online_models/sequence/likeness.hpp"

namespace freshet::ratings {
namespace {

/// How many more candidates than places a list has. Personal ones are closer to their final order.
constexpr std::size_t kSpareTrending = 40;
constexpr std::size_t kSparePersonal = 10;
/// How many trending items the sequence model is told of.
constexpr std::size_t kSuggestions = 32;
/// A personal chance already reflects taste, so the predicted rating has less to add to it.
constexpr float kPersonalShareOfRatingWeight = 0.15F;

/// After a dislike or two, people go on among the like, and often find better. After a run of them, the list
/// must go by the rest of their history.
bool has_soured(const sequence::Context& context) {
  constexpr float kWorstRun = -2.75F;  // Three of one star, or five of two.
  float run = 0;
  std::size_t age = 0;
  for (; age < context.length && context.weight(age) < 0; ++age) run += context.weight(age);
  return run <= kWorstRun || age == context.length;
}

}  // namespace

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

sequence::Guidance Recommender::guidance(const State& state, const Audience& audience,
                                         const catalogue::ListFilter& filter, Effort effort) {
  constexpr float kLeastLogCount = -8;
  constexpr float kToOrderOne = 0.5F;
  find_trending(state, audience, filter, kSuggestions, effort);
  suggestions_.clear();
  for (const auto [log_count, item] : trending_.best())
    suggestions_.push_back({kToOrderOne * std::max(log_count, kLeastLogCount), item});
  return {.allowed = [&](Index item) { return !audience.has_rated(item) && filter.allows(item); },
          .suggestions = suggestions_,
          .catalogue = &filter.catalogue()};
}

void Recommender::find_personal(const State& state, const Audience& audience,
                                const catalogue::ListFilter& filter, std::size_t wanted, Effort effort) {
  const sequence::Guidance told = guidance(state, audience, filter, effort);
  sequence::Context context = audience.context();
  if (has_soured(context)) context = context.without_dislikes();
  sequence::Ranking ranking;
  const bool goes_on = context.likes_any() && !context.at_start();
  state.sequence->rank(goes_on && !audience.is_visitor() ? context : context.in_general(), told, ranking);
  if (audience.is_visitor() && context.likes_any()) {
    // A visitor's ratings have no order, and say more by what they are like than by what follows them.
    const sequence::Affinity affinity(*state.sequence, state.catalogue, context);
    personal_.reset(wanted);
    for (std::size_t place = 0; place < ranking.size(); ++place)
      personal_.offer(affinity.score(ranking.item(place), ranking.log_probability(place)),
                      ranking.item(place));
    return;
  }
  if (const float share_afresh = goes_on ? audience.chance_of_fresh_start() : 0; share_afresh > 0) {
    sequence::Ranking afresh;
    state.sequence->rank(context.in_general(), told, afresh);
    return likeliest_of_mixture(ranking, afresh, share_afresh, wanted, personal_);
  }
  ranking.likeliest(wanted, personal_);
}

/// Trending items fill a long list, as less likely than any from the sequence model.
void Recommender::fill_with_trending() {
  const float least = personal_.best().empty() ? 0 : personal_.best().back().score;
  for (const auto [log_count, item] : trending_.best()) {
    if (std::ranges::find(personal_.best(), item, &Scored::index) != personal_.best().end()) continue;
    personal_.offer(least + log_count - trending_.best().front().score, item);
  }
}

std::span<const Scored> Recommender::recommend(const State& state, const Audience& audience,
                                               const catalogue::ListFilter& filter, std::size_t n,
                                               Effort effort) {
  const bool is_personal = state.sequence && audience.personal();
  if (is_personal) find_personal(state, audience, filter, n + kSparePersonal, effort);
  if (!is_personal || personal_.best().size() < n) {
    find_trending(state, audience, filter, n + kSpareTrending, effort);
    if (is_personal) fill_with_trending();
  }
  const float weight = state.settings.rating_weight * (is_personal ? kPersonalShareOfRatingWeight : 1);
  best_.reset(n);
  for (const auto [log_chance, item] : (is_personal ? personal_ : trending_).best())
    best_.offer(log_chance + weight * audience.rough_score(item), item);
  return best_.best();
}

std::span<const catalogue::Listed> Recommender::list(const State& state, const Audience& audience,
                                                     const catalogue::ListFilter& filter,
                                                     catalogue::ListShape shape, Effort effort) {
  catalogue::make_list(recommend(state, audience, filter, shape.depth(), effort), filter, shape, list_);
  return list_;
}

}  // namespace freshet::ratings
