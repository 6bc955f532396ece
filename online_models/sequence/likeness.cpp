#include "online_models/sequence/likeness.hpp"

namespace freshet::sequence {

Likeness::Likeness(const SequenceModel& model, const catalogue::Catalogue& catalogue, Index item)
    : model_(model),
      companions_(model.neighbours().companions()),
      item_(item),
      place_(place_of(item)),
      tags_(catalogue) {
  tags_.add(catalogue.tags_of(item), 1);
}

Vector Likeness::place_of(Index item) const {
  const Embedding& embedding = model_.embedding();
  return (Vector::Map(embedding.entry(item).data()) + Vector::Map(embedding.exit(item).data())) / 2;
}

float Likeness::of(Index other) const {
  constexpr float kAssumedTogether = 0.3F;
  constexpr float kDamping = 50;
  constexpr float kCostOfDistance = 1.5F;
  constexpr float kCostOfFame = 0.2F;
  constexpr float kLeastFame = 0.3F;
  constexpr float kObscureTotal = 100;  // Of companions, which about ten plays bring.
  const float own = companions_.total(item_);
  const float others = companions_.total(other);
  // An item is as like itself as its best companion. A pair may have kept its slot in one table only.
  const float together =
      other == item_
          ? companions_.highest(item_)
          : std::max(companions_.find(item_, model_.items().ref(other)),
                     companions_.find(other, model_.items().ref(item_)) * own / std::max(own, others + 1));
  const float cosine = std::min((together + kAssumedTogether) / (std::sqrt(own * others) + kDamping), 1.0F);
  const float unlike_tags =
      tags_.empty() ? 0 : std::max(1 - tags_.overlap(tags_.catalogue().tags_of(other)), 0.0F);
  // A hit goes with everything, by more than the cosine allows for.
  const float fame = kCostOfFame * std::log(std::max((others + kDamping) / (own + kDamping), kLeastFame));
  const float obscurity = kObscureTotal / (others + 1);
  return std::log(cosine / (1 + obscurity * obscurity)) -
         kCostOfDistance * (place_ - place_of(other)).norm() - unlike_tags - fame +
         model_.reception().log_share_kept(other);
}

std::vector<Index> Likeness::candidates(std::span<const Index> wanted_tags) const {
  constexpr std::size_t kSecondHops = 4;
  constexpr std::size_t kSampleOfTag = 300;
  const Items& items = model_.items();
  std::vector<Index> found;
  TopK closest(kSecondHops);
  companions_.for_each(item_, items, [&](Index other, float count) {
    found.push_back(other);
    closest.offer(count, other);
  });
  for (const Scored close : closest.best())
    companions_.for_each(close.index, items, [&](Index other, float) { found.push_back(other); });
  Random random;
  const auto add_if_live = [&](const catalogue::Catalogue::Described& other) {
    if (items.live(other.item)) found.push_back(other.item);
  };
  tags_.sample_kin(0, random, add_if_live);
  if (!wanted_tags.empty()) {
    model_.neighbours().by_tag().for_each(wanted_tags.front(), items,
                                          [&](Index other, float) { found.push_back(other); });
    sample_members(tags_.catalogue(), wanted_tags.front(), kSampleOfTag, random, add_if_live);
  }
  for (const ItemRef popular : items.chart()) found.push_back(popular.index);
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

void find_alike(const SequenceModel& model, Index item, const catalogue::ListFilter& filter,
                std::size_t count, TopK& nearest) {
  if (!model.items().live(item)) return;
  const Likeness likeness(model, filter.catalogue(), item);
  const auto offer = [&](Index other) {
    if (model.items().live(other) && filter.allows(other)) nearest.offer(likeness.of(other), other);
  };
  std::ranges::for_each(likeness.candidates(filter.tags()), offer);
  if (nearest.best().size() == count) return;
  nearest.reset(count);
  filter.for_each_candidate(offer);
}

Affinity::Affinity(const SequenceModel& model, const catalogue::Catalogue& catalogue,
                   const Context& context) {
  constexpr float kLikingOfDislike = -2;
  likings_.reserve(context.length + Context::kFavourites + Context::kDislikes);
  const auto add = [&](ItemRef item, float liking) {
    if (item.serial != 0 && model.items().current(item))
      likings_.emplace_back(Likeness(model, catalogue, item.index), liking);
  };
  context.for_each_chosen(add);
  for (const ItemRef disliked : context.dislikes) add(disliked, kLikingOfDislike);
}

float Affinity::score(Index item, float log_probability) const {
  // Below 1, so that being near many counts for more than being nearest one.
  constexpr float kSharpness = 0.3F;
  constexpr float kCostOfAversion = 8;
  constexpr float kWorthOfProbability = 0.1F;
  float liked = 0;
  float disliked = 0;
  for (const auto& [likeness, liking] : likings_)
    (liking > 0 ? liked : disliked) += std::abs(liking) * std::exp(kSharpness * likeness.of(item));
  if (liked == 0) return log_probability;
  return std::log(liked) / kSharpness - kCostOfAversion * disliked / (liked + disliked) +
         kWorthOfProbability * log_probability;
}

}  // namespace freshet::sequence
