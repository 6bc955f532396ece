#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "online_models/catalogue/item_space.hpp"

namespace freshet::catalogue {
namespace {

/// Up to this many vectors are scanned in well under a millisecond.
constexpr std::size_t kMostScanned = 10'000;
constexpr std::size_t kSpareCandidates = 50;

float squared_distance(std::span<const float> from, std::span<const float> to) {
  float sum = 0;
  for (std::size_t k = 0; k < from.size(); ++k) sum += (from[k] - to[k]) * (from[k] - to[k]);
  return sum;
}

}  // namespace

TopK nearest_items(const ItemSpace& space, std::span<const float> target, const ListFilter& filter,
                   std::size_t n) {
  TopK nearest(n);
  if (space.cells != nullptr && filter.candidate_count() > kMostScanned) {
    // The cells' copies may be a few ratings old.
    TopK candidates(2 * n + kSpareCandidates);
    space.cells->search(target, filter, candidates);
    for (const Scored& candidate : candidates.best())
      nearest.offer(-squared_distance(target, space.vector_of(candidate.index)), candidate.index);
    return nearest;
  }
  filter.for_each_candidate([&](Index item) {
    const float score = -squared_distance(target, space.vector_of(item));
    if (score > nearest.threshold() && filter.allows(item)) nearest.offer(score, item);
  });
  return nearest;
}

std::vector<Parameter> similar_parameters() {
  return with_list_parameters({{"item", Parameter::Type::text, "The item to start from.", true}});
}

Json similar(const ItemSpace& space, const Request& request) {
  const std::string id = request.required_text("item");
  const std::size_t n = list_length(request);
  ListFilter filter(space.catalogue, space.items, request);
  const auto item = space.items.find(id);
  if (!item) throw BadRequest(fmt::format("item '{}' is not known", id), 404);
  filter.exclude(*item);

  const TopK nearest = nearest_items(space, space.vector_of(*item), filter, n);
  Json entries = Json::array();
  for (const auto [score, index] : nearest.best()) {
    entries.push_back(space.catalogue.describe(space.items.name(index)));
    entries.back()["distance"] = std::sqrt(std::abs(score));
  }
  return {{"items", std::move(entries)}};
}

bool similar_is_slow(const ItemSpace& space, const Request& request) {
  constexpr std::size_t kMostQuickEntries = 100;
  return space.items.end() > kMostScanned || list_length(request) > kMostQuickEntries;
}

}  // namespace freshet::catalogue
