#include "online_models/catalogue/pages.hpp"

#include <fmt/format.h>

namespace freshet::catalogue {
namespace {

constexpr std::int64_t kUsualPage = 100;
constexpr std::int64_t kLongestPage = 10'000;
/// Of all the lists in a page together.
constexpr std::int64_t kMostListed = 200'000;

Json with_hidden(const Catalogue& catalogue, std::string_view id) {
  Json description = catalogue.describe(id);
  description["hidden"] = catalogue.hidden(id);
  return description;
}

}  // namespace

std::vector<Parameter> with_page_parameters(std::vector<Parameter> own) {
  own.push_back({"limit", Parameter::Type::integer,
                 fmt::format("The most in a page, from each shard: {} by default, at most {}.", kUsualPage,
                             kLongestPage)});
  own.push_back({"after", Parameter::Type::text, "The `next` of the page before."});
  return own;
}

Json page_of(const char* field, const IdTable& table, const Request& request,
             const std::function<Json(Index)>& entry_for) {
  const std::int64_t first = request.integer("after", 0, 0, kUnknown);
  const std::int64_t end = first + std::min(request.integer("limit", kUsualPage, 1, kLongestPage),
                                            kMostListed / request.integer("n", 1, 1, kLongestList));
  Json entries = Json::array();
  for (auto index = static_cast<Index>(first); index < std::min<std::int64_t>(end, table.end()); ++index) {
    if (!table.live(index)) continue;
    if (Json entry = entry_for(index); !entry.is_null()) entries.push_back(std::move(entry));
  }
  Json page = Json::object();
  page[field] = std::move(entries);
  page["next"] = end < table.end() ? Json(std::to_string(end)) : Json();
  return page;
}

Json merge_user_pages(const std::vector<Json>& pages, const Request& /*request*/) {
  Json merged{{"users", Json::array()}, {"next", nullptr}};
  for (const Json& page : pages) {
    merged["users"].insert(merged["users"].end(), page.at("users").begin(), page.at("users").end());
    if (!page.at("next").is_null()) merged["next"] = page.at("next");
  }
  return merged;
}

Json vector_json(std::span<const float> vector) {
  Json::array_t coordinates(vector.size());
  std::ranges::transform(vector, coordinates.begin(), as_decimal);
  return coordinates;
}

Json one_description(const ItemSpace& space, const Request& request) {
  const std::string id = request.required_text("item");
  if (!space.catalogue.ids().find(id) && !space.items.find(id))
    throw BadRequest(fmt::format("item '{}' is not known", id), 404);
  return with_hidden(space.catalogue, id);
}

Json page_of_descriptions(const ItemSpace& space, const Request& request) {
  const IdTable& ids = space.catalogue.ids();
  return page_of("items", ids, request,
                 [&](Index entry) { return with_hidden(space.catalogue, ids.name(entry)); });
}

std::vector<QuerySpec> export_queries(Exports exports) {
  const auto query = [](const char* name, const char* summary, Exports::Run run, std::vector<Parameter> own,
                        bool by_user) {
    return QuerySpec{.name = name,
                     .verbs = QuerySpec::Verbs::get,
                     .summary = summary,
                     .parameters = with_page_parameters(std::move(own)),
                     .example = R"({"limit":5})",
                     .run = run,
                     .slow = always_slow,
                     .merge = by_user ? merge_user_pages : nullptr};
  };
  return {query("item_vectors", "Every item's vector, in pages.", exports.item_vectors, {}, false),
          query("user_vectors", "Every user's vector, in pages.", exports.user_vectors, {}, true),
          query("lists", "Every user's list from `recommend`, in pages.", exports.lists,
                std::move(exports.list_parameters), true)};
}

}  // namespace freshet::catalogue
