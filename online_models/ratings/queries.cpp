#include "online_models/ratings/queries.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <unordered_set>

#include "online_models/catalogue/pages.hpp"
#include "online_models/ratings/lists/co_raters.hpp"
#include "online_models/ratings/rating_model.hpp"
#include "online_models/sequence/similarity.hpp"

namespace freshet::ratings {
namespace {

constexpr std::size_t kMostVisitorRatings = 10'000;
constexpr std::size_t kMostRanked = 10'000;
/// A query over more entries than this may take a millisecond.
constexpr std::size_t kMostQuickEntries = 200;

const State& state_of(const Model& model) { return static_cast<const RatingModel&>(model).state(); }

std::int64_t time_asked(const State& state, const Request& request) {
  constexpr std::int64_t kYear1Ms = -62'135'596'800'000;
  constexpr std::int64_t kYear10000Ms = 253'402'300'800'000;
  return request.integer("ts", std::max(state.clock_ms, kYear1Ms), kYear1Ms, kYear10000Ms);
}

/// A visitor's ratings of the items that the model knows, oldest first. Of two for one item, the later
/// counts.
std::vector<Audience::Rated> visitor_ratings(const State& state, const Json& given) {
  std::vector<Audience::Rated> ratings;
  std::unordered_set<Index> seen;
  for (auto entry = given.rbegin(); entry != given.rend(); ++entry) {
    if (!entry->contains("item") || !entry->contains("rating") || !entry->at("rating").is_number()) {
      throw BadRequest(R"(each of 'ratings' must be like {"item":"m1","rating":4})");
    }
    const auto rating = entry->at("rating").get<double>();
    if (const auto problem = state.settings.range_problem(rating)) throw BadRequest(*problem);
    const auto item = state.items.find(id_from(entry->at("item"), "item"));
    if (item && seen.insert(*item).second) ratings.push_back({*item, rating});
  }
  std::ranges::reverse(ratings);
  return ratings;
}

Audience audience_of(const State& state, const Request& request) {
  const auto user = request.text("user");
  const std::int64_t ts_ms = time_asked(state, request);
  const Json* ratings = request.array("ratings", kMostVisitorRatings);
  if (ratings == nullptr) return {state, user ? state.users.find(*user).value_or(kUnknown) : kUnknown, ts_ms};
  if (user) throw BadRequest("give 'user' or a visitor's 'ratings', not both");
  return {state, visitor_ratings(state, *ratings), ts_ms};
}

Json list_entry(const State& state, std::string_view item, double predicted) {
  Json entry = state.catalogue.describe(item);
  entry["predicted"] = predicted;
  return entry;
}

Json list_of(Json entries, bool is_personal) {
  Json list{{"source", is_personal ? "personal" : "popular"}};
  list["items"] = std::move(entries);
  return list;
}

Json predict(const Model& model, const Request& request) {
  const State& state = state_of(model);
  const auto user = state.users.find(request.required_text("user"));
  const auto item = state.items.find(request.required_text("item"));
  const Estimate estimate =
      state.method->predict({user.value_or(kUnknown), item.value_or(kUnknown), time_asked(state, request)});
  Json answer = {{"predicted", state.rating_for(estimate.score)},
                 {"known_user", user.has_value()},
                 {"known_item", item.has_value()}};
  if (estimate.variance && state.scale.deviation() > 0) {
    constexpr float kDeviationsFor90Percent = 1.645F;
    const float deviation = std::sqrt(*estimate.variance);
    answer["deviation"] = deviation * state.scale.deviation();
    answer["lower"] = state.rating_for(estimate.score - kDeviationsFor90Percent * deviation);
    answer["upper"] = state.rating_for(estimate.score + kDeviationsFor90Percent * deviation);
  }
  return answer;
}

Json list_for(const State& state, const Audience& audience, const catalogue::ListFilter& filter,
              catalogue::ListShape shape) {
  Recommender recommender;
  Json entries = Json::array();
  const sequence::Context context = state.sequence ? audience.context() : sequence::Context{};
  bool is_personal = false;
  for (const catalogue::Listed& entry :
       recommender.list(state, audience, filter, shape, Recommender::Effort::exhaustive)) {
    entries.push_back(list_entry(state, entry.id, audience.rating(entry.item)));
    if (context.length == 0) continue;
    if (const auto reason = reason_for(*state.sequence, context, state.catalogue, entry)) {
      sequence::add_reason(entries.back(), state.items.name(*reason), state.catalogue);
      is_personal = true;
    }
  }
  return list_of(std::move(entries), is_personal);
}

Json recommend(const Model& model, const Request& request) {
  const State& state = state_of(model);
  const Audience audience = audience_of(state, request);
  catalogue::ListFilter filter(state.catalogue, state.items, request);
  if (const Json* ratings = request.array("ratings", kMostVisitorRatings)) {
    for (const Json& entry : *ratings) {
      if (std::string id = id_from(entry.at("item"), "item"); !state.items.find(id))
        filter.exclude(std::move(id));
    }
  }
  return list_for(state, audience, filter, catalogue::ListShape::of(request));
}

Json rank(const Model& model, const Request& request) {
  const State& state = state_of(model);
  const Audience audience = audience_of(state, request);
  const catalogue::ListFilter filter(state.catalogue, state.items, request);
  const std::vector<std::string> ids = request.texts("items");
  if (ids.size() > kMostRanked || (ids.empty() && request.array("items", 0) == nullptr)) {
    throw BadRequest(fmt::format("'items' is required, and holds at most {} ids", kMostRanked));
  }
  std::vector<std::pair<double, std::string_view>> ranked;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view id : ids) {
    if (!filter.allows(id) || !seen.insert(id).second) continue;
    ranked.emplace_back(audience.rating(state.items.find(id).value_or(kUnknown)), id);
  }
  std::ranges::stable_sort(ranked, std::greater(), &decltype(ranked)::value_type::first);
  Json entries = Json::array();
  for (const auto& [predicted, id] : ranked) entries.push_back(list_entry(state, id, predicted));
  return list_of(std::move(entries), audience.personal());
}

bool has_many_entries(const Model& /*model*/, const Request& request) {
  std::size_t entries = request.parameters().size();
  for (const Json& argument : request.body()) entries += argument.size();
  return entries > kMostQuickEntries;
}

bool recommend_is_slow(const Model& model, const Request& request) {
  if (has_many_entries(model, request) || catalogue::ListShape::of(request).depth() > kMostQuickEntries)
    return true;
  // Filling a list takes a look at every item with the tag, or at as many as the user has rated.
  constexpr std::size_t kMostQuickItems = 20'000;
  const State& state = state_of(model);
  const auto user = state.users.find(request.text("user").value_or(""));
  return (user && state.histories.size(*user) > kMostQuickItems) ||
         (state.items.size() > kMostQuickItems && !request.texts("tag").empty());
}

catalogue::ItemSpace space_of(const Model& model) {
  const State& state = state_of(model);
  if (state.sequence) return sequence::space_of(*state.sequence, state.items, state.catalogue);
  return {
      .items = state.items,
      .catalogue = state.catalogue,
      .vector_of = [&state](Index item) { return state.method->item_vector(item); },
      .activity_of = [&state](Index item) { return static_cast<float>(state.item_totals.read(item).count); },
      .find_similar = [&state](Index item, const catalogue::ListFilter& filter, std::size_t /*count*/,
                               TopK& nearest) { find_by_co_raters(state, item, filter, nearest); },
      .similar_reads_all = true};
}

/// The factors serve as the vector if there is no sequence model.
Json with_vectors(Json entry, const State& state, Json vector, std::span<const float> factors) {
  entry["factors"] = catalogue::vector_json(factors);
  entry["vector"] = state.sequence ? std::move(vector) : entry["factors"];
  return entry;
}

Json item_vectors(const Model& model, const Request& request) {
  const State& state = state_of(model);
  const catalogue::ItemSpace space = space_of(model);
  return catalogue::page_of("items", state.items, request, [&](Index item) {
    if (space.vector_of(item).empty()) return Json();
    return with_vectors(state.catalogue.describe(state.items.name(item)), state,
                        catalogue::vector_json(space.vector_of(item)), state.method->item_vector(item));
  });
}

Json user_vectors(const Model& model, const Request& request) {
  const State& state = state_of(model);
  return catalogue::page_of("users", state.users, request, [&](Index user) {
    return with_vectors({{"user", state.users.name(user)}}, state,
                        state.sequence ? taste_of(*state.sequence, user) : Json(),
                        state.method->user_vector(user));
  });
}

Json all_lists(const Model& model, const Request& request) {
  const State& state = state_of(model);
  const catalogue::ListFilter filter(state.catalogue, state.items, request);
  const auto shape = catalogue::ListShape::of(request);
  return catalogue::page_of("users", state.users, request, [&](Index user) {
    Json list = list_for(state, {state, user, state.clock_ms}, filter, shape);
    list["user"] = state.users.name(user);
    return list;
  });
}

}  // namespace

std::vector<QuerySpec> queries() {
  using enum Parameter::Type;
  using enum QuerySpec::Verbs;
  const Parameter ts{"ts", integer,
                     "The time to predict for, in epoch milliseconds. The latest event's by default."};
  const Parameter user{"user", text, "Whom the list is for. An unknown user, or none, gets the popular one."};
  const Parameter visitor{"ratings", objects,
                          "In place of a user, a visitor's ratings: each an item and a rating."};
  std::vector<QuerySpec> all{
      {.name = "predict",
       .verbs = get,
       .summary = "The rating that a user would give an item.",
       .parameters = {{"user", text, "Who rates.", true}, {"item", text, "What is rated.", true}, ts},
       .example = R"({"user":"u1","item":"m2"})",
       .run = predict},
      {.name = "recommend",
       .verbs = get_and_post,
       .summary = "Items that a user has not rated, and is likely to choose and to like.",
       .parameters = catalogue::with_list_parameters({user, visitor, ts}),
       .example = R"({"user":"u1","n":5})",
       .run = recommend,
       .slow = recommend_is_slow},
      {.name = "rank",
       .verbs = get_and_post,
       .summary = "The given items in order of predicted rating.",
       .parameters =
           catalogue::with_filter_parameters({user, visitor, {"items", texts, "What to rank.", true}, ts}),
       .example = R"({"user":"u1","items":["m1","m2","m3"]})",
       .run = rank,
       .slow = has_many_entries},
      catalogue::similar_query<space_of>("m1"),
      catalogue::map_query<space_of>(),
  };
  std::ranges::move(catalogue::description_queries<space_of>("m1"), std::back_inserter(all));
  std::ranges::move(
      catalogue::export_queries({item_vectors, user_vectors, all_lists, catalogue::with_list_parameters({})}),
      std::back_inserter(all));
  return all;
}

}  // namespace freshet::ratings
