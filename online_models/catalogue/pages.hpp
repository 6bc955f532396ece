#pragma once

#include "online_models/catalogue/item_space.hpp"

/// Queries that read a model's items or users out, one by one or in pages.
///
/// A page covers a stretch of a table's indices, the same on every shard. So it costs no more than its
/// entries, and an id that stays in the model comes exactly once.
namespace freshet::catalogue {

/// `own`, followed by `limit` and `after`.
std::vector<Parameter> with_page_parameters(std::vector<Parameter> own);

/// `{field: [...], "next": cursor}`. `entry_for(index)` is null for one to leave out.
Json page_of(const char* field, const IdTable& table, const Request& request,
             const std::function<Json(Index)>& entry_for);
/// Joins the shards' pages of users.
Json merge_user_pages(const std::vector<Json>& pages, const Request& request);

Json vector_json(std::span<const float> vector);

Json one_description(const ItemSpace& space, const Request& request);
Json page_of_descriptions(const ItemSpace& space, const Request& request);

inline bool always_slow(const Model& /*model*/, const Request& /*request*/) { return true; }

/// The queries `item` and `items` of a kind. `example_item` is among its made-up events.
template <ItemSpace (*space_of)(const Model&)>
std::vector<QuerySpec> description_queries(const std::string& example_item) {
  return {{.name = "item",
           .verbs = QuerySpec::Verbs::get,
           .summary = "An item's title, tags and artist, and whether it is hidden.",
           .parameters = {{"item", Parameter::Type::text, "Its id.", true}},
           .example = R"({"item":")" + example_item + R"("})",
           .run = [](const Model& model,
                     const Request& request) { return one_description(space_of(model), request); },
           .path_with_id = "items/{id}"},
          {.name = "items",
           .verbs = QuerySpec::Verbs::get,
           .summary = "All items' descriptions, in pages.",
           .parameters = with_page_parameters({}),
           .example = R"({"limit":5})",
           .run = [](const Model& model,
                     const Request& request) { return page_of_descriptions(space_of(model), request); },
           .slow = always_slow}};
}

/// What a kind exports. Each gives a page.
struct Exports {
  using Run = Json (*)(const Model& model, const Request& request);
  Run item_vectors;
  Run user_vectors;
  Run lists;
  std::vector<Parameter> list_parameters;
};

/// The queries `item_vectors`, `user_vectors` and `lists`.
std::vector<QuerySpec> export_queries(Exports exports);

}  // namespace freshet::catalogue
