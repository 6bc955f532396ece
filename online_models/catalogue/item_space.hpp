#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "online_models/catalogue/list_maker.hpp"

namespace freshet::catalogue {

/// How a model's items lie to each other. `activity_of` is called for any index below `items.end()`.
struct ItemSpace {
  const IdTable& items;
  const Catalogue& catalogue;
  std::function<std::span<const float>(Index)> vector_of;  ///< Empty for an item that has none.
  std::function<float(Index)> activity_of;  ///< The map shows the items for which this is highest.
  /// Offers at least `count` allowed items, if there are so many, scored by minus their distance from `item`.
  std::function<void(Index item, const ListFilter& filter, std::size_t count, TopK& nearest)> find_similar{};
  bool similar_reads_all = false;
};

/// For an item with no event: offers those whose tags are most like `tags`, and of these the more active.
void find_by_tags(const ItemSpace& space, Catalogue::Tags tags, const ListFilter& filter, std::size_t count,
                  TopK& nearest);

Json similar(const ItemSpace& space, const Request& request);
bool similar_is_slow(const ItemSpace& space, const Request& request);
Json map(const ItemSpace& space, const Request& request);

std::vector<Parameter> similar_parameters();
std::vector<Parameter> map_parameters();

/// The `similar` query of a kind. `example_item` is among its made-up events.
template <ItemSpace (*space_of)(const Model&)>
QuerySpec similar_query(const std::string& example_item) {
  return {
      .name = "similar",
      .verbs = QuerySpec::Verbs::get_and_post,
      .summary = "The items that are most like one, by who chooses both.",
      .parameters = similar_parameters(),
      .example = R"({"item":")" + example_item + R"(","n":5})",
      .run = [](const Model& model, const Request& request) { return similar(space_of(model), request); },
      .slow = [](const Model& model,
                 const Request& request) { return similar_is_slow(space_of(model), request); },
  };
}

/// The `map` query of a kind.
template <ItemSpace (*space_of)(const Model&)>
QuerySpec map_query() {
  return {
      .name = "map",
      .verbs = QuerySpec::Verbs::get_and_post,
      .summary = "The most active items, on the first two principal components of their vectors.",
      .parameters = map_parameters(),
      .example = R"({"n":50})",
      .run = [](const Model& model, const Request& request) { return map(space_of(model), request); },
      .slow = [](const Model& /*model*/, const Request& /*request*/) { return true; },
  };
}

}  // namespace freshet::catalogue
