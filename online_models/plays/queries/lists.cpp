#include <fmt/format.h>

#include <unordered_set>

#include "online_models/catalogue/pages.hpp"
#include "online_models/plays/queries/asking.hpp"
#include "online_models/plays/queries/queries.hpp"

namespace freshet::plays {
namespace {

constexpr std::size_t kMostRanked = 10'000;
/// Describing more songs than this takes a good part of a millisecond.
constexpr std::size_t kLongestQuickList = 200;

Json answer_next(const Model& model, const Request& request) {
  const Asking asking = Asking::of(plays_of(model), request);
  const auto shape = catalogue::ListShape::of(request);
  TopK best;
  if (!likeliest_candidates(asking.listening, asking.filter, shape.depth(), best))
    likeliest_of_all(asking.listening, asking.filter, shape.depth(), best);
  return asking.list(best.best(), shape, "probability", probability_of);
}

Json answer_recommend(const Model& model, const Request& request) {
  return Asking::of(plays_of(model), request).recommend(catalogue::ListShape::of(request));
}

template <bool kInGeneral>
bool list_is_slow(const Model& model, const Request& request) {
  const std::size_t count = catalogue::ListShape::of(request).depth();
  if (count > kLongestQuickList) return true;
  Asking asking = Asking::of(plays_of(model), request);
  if (asking.filter.candidate_count() <= kSmallCatalogue) return false;
  if (kInGeneral) asking.listening.context = asking.listening.context.in_general();
  TopK best;
  return !likeliest_candidates(asking.listening, asking.filter, count, best);
}

/// Songs that have had no event come last, with no score.
Json answer_rank(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  const Asking asking = Asking::of(model, request);
  const std::vector<std::string> ids = request.texts("items");
  if (ids.size() > kMostRanked || (ids.empty() && request.array("items", 0) == nullptr))
    throw BadRequest(fmt::format("'items' is required, and holds at most {} ids", kMostRanked));
  std::unordered_set<std::string_view> seen;
  std::vector<Index> songs;
  std::vector<std::string_view> unknown;
  for (const std::string_view id : ids) {
    if (!asking.filter.allows(id) || !seen.insert(id).second) continue;
    const auto song = model.songs().find(id);
    song ? songs.push_back(*song) : unknown.push_back(id);
  }
  std::vector<Scored> ranked;
  for (const float score : suitabilities_of(asking.listening, songs))
    ranked.push_back({score, songs[ranked.size()]});
  std::ranges::stable_sort(ranked, std::greater(), &Scored::score);
  Json items = Json::array();
  const auto add = [&](std::string_view id, Json score) {
    items.push_back(model.catalogue().describe(id));
    items.back()["score"] = std::move(score);
  };
  for (const auto [score, song] : ranked) add(model.songs().name(song), as_decimal(score));
  for (const std::string_view id : unknown) add(id, nullptr);
  return list_answer(std::move(items), asking.listening.context.likes_any());
}

}  // namespace

std::vector<QuerySpec> list_queries() {
  using enum QuerySpec::Verbs;
  return {
      {.name = "next",
       .verbs = get_and_post,
       .summary = "The likeliest next songs, for a listener or after given songs.",
       .parameters = catalogue::with_list_parameters(with_listener_parameters()),
       .example = R"({"user":"listener-1","n":5})",
       .run = answer_next,
       .slow = list_is_slow<false>},
      {.name = "recommend",
       .verbs = get_and_post,
       .summary = "What a user would like at any time, by all that they have played, bought and disliked.",
       .parameters = catalogue::with_list_parameters(with_listener_parameters()),
       .example = R"({"user":"listener-1","n":5})",
       .run = answer_recommend,
       .slow = list_is_slow<true>},
      {.name = "rank",
       .verbs = get_and_post,
       .summary = "The given items, in the order that `recommend` would give them.",
       .parameters = catalogue::with_filter_parameters(
           with_listener_parameters({{"items", Parameter::Type::texts, "What to rank.", true}})),
       .example = R"({"user":"listener-1","items":["song-1","song-2","song-3"]})",
       .run = answer_rank,
       .slow = [](const Model& /*model*/,
                  const Request& request) { return request.texts("items").size() > kLongestQuickList; }},
  };
}

}  // namespace freshet::plays
