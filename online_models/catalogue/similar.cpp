#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/catalogue/item_space.hpp"
#include "online_models/catalogue/tag_profile.hpp"

namespace freshet::catalogue {

void find_by_tags(const ItemSpace& space, Catalogue::Tags tags, const ListFilter& filter, std::size_t count,
                  TopK& nearest) {
  constexpr std::size_t kLeastSample = 500;
  constexpr float kWorthOfActivity = 0.2F;
  TagProfile profile(space.catalogue);
  profile.add(tags, 1);
  std::vector<Index> kin;
  Random random;
  profile.sample_kin(std::max(count, kLeastSample), random, [&](const Catalogue::Described& other) {
    if (other.item != kUnknown && filter.allows(other.item)) kin.push_back(other.item);
  });
  std::ranges::sort(kin);
  kin.erase(std::ranges::unique(kin).begin(), kin.end());
  for (const Index item : kin) {
    const float obscurity = kWorthOfActivity / std::sqrt(1 + std::max(space.activity_of(item), 0.0F));
    nearest.offer(std::min(profile.overlap(space.catalogue.tags_of(item)), 1.0F) - 1 - obscurity, item);
  }
}

std::vector<Parameter> similar_parameters() {
  return with_list_parameters({{"item", Parameter::Type::text, "The item to start from.", true}});
}

Json similar(const ItemSpace& space, const Request& request) {
  const std::string id = request.required_text("item");
  const ListShape shape = ListShape::of(request);
  ListFilter filter(space.catalogue, space.items, request);
  filter.exclude(id);
  TopK nearest(shape.depth());
  if (const auto item = space.items.find(id)) {
    space.find_similar(*item, filter, shape.depth(), nearest);
  } else if (const auto tags = space.catalogue.tags_of(id); !tags.empty()) {
    find_by_tags(space, tags, filter, shape.depth(), nearest);
  } else {
    throw BadRequest(fmt::format("item '{}' is not known", id), 404);
  }

  std::vector<Listed> list;
  make_list(nearest.best(), filter, shape, list, space.catalogue.tags_of(id));
  Json entries = Json::array();
  for (const Listed& entry : list) {
    entries.push_back(space.catalogue.describe(entry.id));
    entries.back()["distance"] = as_decimal(std::abs(entry.score));
  }
  return {{"items", std::move(entries)}};
}

bool similar_is_slow(const ItemSpace& space, const Request& request) {
  constexpr std::size_t kMostQuickEntries = 30;
  constexpr std::size_t kMostScanned = 5000;
  if (space.similar_reads_all || ListShape::of(request).depth() > kMostQuickEntries) return true;
  return space.items.end() > kMostScanned &&
         (!request.texts("tag").empty() || request.texts("exclude").size() > kMostQuickEntries);
}

}  // namespace freshet::catalogue
