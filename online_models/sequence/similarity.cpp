#include "online_models/sequence/similarity.hpp"

#include <nlohmann/json.hpp>

#include "online_models/catalogue/pages.hpp"
#include "online_models/sequence/likeness.hpp"

namespace freshet::sequence {

using catalogue::Catalogue;

catalogue::ItemSpace space_of(const SequenceModel& model, const IdTable& items, const Catalogue& catalogue) {
  return {.items = items,
          .catalogue = catalogue,
          .vector_of =
              [&](Index item) {
                return model.items().live(item)
                           ? std::span<const float>(model.embedding().entry(item)).first(model.dimensions())
                           : std::span<const float>();
              },
          .activity_of =
              [&](Index item) {
                return model.items().live(item) ? static_cast<float>(model.items().facts(item).recent_plays)
                                                : -std::numeric_limits<float>::infinity();
              },
          .find_similar = [&](Index item, const catalogue::ListFilter& filter, std::size_t count,
                              TopK& nearest) { find_alike(model, item, filter, count, nearest); }};
}

std::optional<Index> reason_for(const SequenceModel& model, const Context& context,
                                const Catalogue& catalogue, const catalogue::Listed& entry) {
  // The latest item counts most, and tags only where little else speaks.
  constexpr float kWorthOfTags = 0.002F;
  constexpr float kPriorTotal = 50;
  const CountTable& companions = model.neighbours().companions();
  const Items& items = model.items();
  catalogue::TagProfile tags(catalogue);
  tags.add(catalogue.tags_of(entry.id), 1);
  TopK best(1);
  const auto consider = [&](ItemRef source, float weight) {
    if (!items.current(source) || weight <= 0) return;
    float support = tags.empty() ? 0 : kWorthOfTags * tags.overlap(catalogue.tags_of(source.index));
    if (source.index == entry.item) {
      support += kWorthOfTags;
    } else if (items.live(entry.item)) {
      support += std::max(companions.find(source.index, items.ref(entry.item)),
                          companions.find(entry.item, source)) /
                 (std::sqrt(companions.total(source.index) * companions.total(entry.item)) + kPriorTotal);
    }
    if (support > 0) best.offer(support * std::sqrt(weight), source.index);
  };
  float age = 0;
  context.for_each_chosen([&](ItemRef source, float liking) { consider(source, liking / std::sqrt(++age)); });
  return best.best().empty() ? std::nullopt : std::optional(best.best().front().index);
}

Json taste_of(const SequenceModel& model, Index listener) {
  const Context context = model.context_of(listener);
  if (!context.likes_any()) return nullptr;
  // A listener stored before there were tastes has only a history.
  const Vector taste =
      context.taste_weight > 0 ? Vector::Map(context.taste.data()) : model.embedding().position(context);
  return catalogue::vector_json(std::span(taste.data(), model.dimensions()));
}

void add_reason(Json& entry, std::string_view because, const Catalogue& catalogue) {
  entry["because"] = because;
  if (const Json described = catalogue.describe(because); described.contains("title"))
    entry["because_title"] = described["title"];
}

}  // namespace freshet::sequence
