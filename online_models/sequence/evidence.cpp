#include "online_models/sequence/evidence.hpp"

namespace freshet::sequence {
namespace {

/// A companion with less than this share of a source's counts, times the source's weight, is passed over.
constexpr float kLeastShare = 0.001F;

}  // namespace

Evidence::Evidence(const Items& items, const Neighbours& neighbours, const Context& context,
                   const catalogue::Catalogue* catalogue)
    : items_(items), neighbours_(neighbours), context_(context) {
  // The shorter the session, the more there is to learn from the times before.
  constexpr std::size_t kLastingAtStart = 16;
  constexpr std::size_t kLeastLasting = 2;
  const std::size_t from_session = add_session();
  add_lasting(kLastingAtStart - std::min(3 * from_session, kLastingAtStart - kLeastLasting));
  add_dislikes();
  if (catalogue != nullptr && catalogue->has_tags()) add_tags(*catalogue);
}

void Evidence::add_companions_of(Index item, Support::Lane after, Support::Lane before, float weight,
                                 float liking) {
  constexpr float kWorthOfBefore = 0.4F;
  Support::Weights weights;
  weights.after[after] = weights.before[before] = weight;
  weights.after[Support::overall] = weight;
  weights.before[Support::overall] = kWorthOfBefore * weight;
  if (liking < 0) {
    weights.after[Support::disliked] = -liking * weight;
    weights.before[Support::disliked] = -liking * kWorthOfBefore * weight;
  }
  support.add(neighbours_.companions(), item, weights, kLeastShare / weight, kSpare);
}

/// Returns how many items it took.
std::size_t Evidence::add_session() {
  constexpr std::size_t kLatest = 6;
  constexpr float kDecay = 0.6F;
  const std::size_t count = std::min<std::size_t>(context_.session_length, kLatest);
  float weight = 1;
  for (std::size_t age = 0; age < count; ++age) {
    add_companions_of(context_.latest[age].index, age == 0 ? Support::after_last : Support::after_earlier,
                      age == 0 ? Support::before_last : Support::before_earlier, weight,
                      context_.weight(age));
    weight *= kDecay;
  }
  return count;
}

/// Takes turns between the items of earlier sessions and the favourites, which may be of any age.
void Evidence::add_lasting(std::size_t wanted) {
  constexpr float kWeight = 0.3F;
  const auto add = [&](ItemRef item, float liking) {
    if (wanted == 0 || !lives(item)) return;
    add_companions_of(item.index, Support::lasting, Support::lasting,
                      kWeight * std::sqrt(std::max(liking, 1.0F)), liking);
    --wanted;
  };
  for (std::size_t turn = 0; turn < Context::kLongestHistory && wanted > 0; ++turn) {
    if (const std::size_t age = context_.session_length + turn; age < context_.length)
      add(context_.latest[age], context_.weight(age));
    if (turn < Context::kFavourites && context_.length == Context::kLongestHistory)
      add(context_.favourites[turn], 1);
  }
}

void Evidence::add_dislikes() {
  for (const ItemRef disliked : context_.dislikes) {
    if (!lives(disliked)) continue;
    Support::Weights weights;
    weights.after[Support::disliked] = weights.before[Support::disliked] = 1;
    support.add(neighbours_.companions(), disliked.index, weights, kLeastShare, kSpare);
  }
}

void Evidence::add_tags(const catalogue::Catalogue& catalogue) {
  constexpr std::size_t kLatest = 10;
  constexpr float kDecay = 0.8F;
  constexpr std::size_t kSourceTags = 3;
  last_tags.emplace(catalogue);
  recent_tags.emplace(catalogue);
  if (!context_.at_start()) last_tags->add(catalogue.tags_of(context_.latest[0].index), 1);
  float weight = 2 * (1 - kDecay);
  for (std::size_t age = 0; age < std::min<std::size_t>(context_.length, kLatest); ++age) {
    recent_tags->add(catalogue.tags_of(context_.latest[age].index),
                     weight * std::clamp(context_.weight(age), -1.0F, 1.0F));
    weight *= kDecay;
  }
  for (const auto [tag, worth] : recent_tags->heaviest(kSourceTags)) {
    if (worth <= 0) break;
    Support::Weights weights;
    weights.after[Support::by_tag] = weights.after[Support::overall] = worth;
    support.add(neighbours_.by_tag(), tag, weights, 0, kSpare);
  }
}

}  // namespace freshet::sequence
