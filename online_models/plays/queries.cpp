#include "online_models/plays/queries.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "online_models/catalogue/item_space.hpp"
#include "online_models/plays/plays_model.hpp"
#include "online_models/plays/song_lists.hpp"

namespace freshet::plays {
namespace {

using catalogue::ListFilter;
using sequence::Context;

constexpr std::size_t kMostSongsAfter = 1000;
constexpr std::int64_t kUsualPlaylistLength = 20;
constexpr double kHighestTemperature = 100;
constexpr std::size_t kMostScoredSteps = 200'000;
/// Steps times songs: about ten seconds of work.
constexpr std::uint64_t kMostScoringWork = 1'000'000'000;
/// Describing more songs than this takes a good part of a millisecond.
constexpr std::size_t kLongestQuickList = 200;

const PlaysModel& plays_of(const Model& model) { return static_cast<const PlaysModel&>(model); }

ListFilter filter_of(const PlaysModel& model, const Request& request) {
  return {model.catalogue(), model.songs(), request};
}

/// The history of the request's `user`, followed by its `after`, less any songs that are unknown.
Context requested_context(const PlaysModel& model, const Request& request) {
  const auto user = request.text("user");
  Context context = user ? model.context_of(*user) : Context{};
  const std::vector<std::string> after = request.texts("after");
  if (after.size() > kMostSongsAfter)
    throw BadRequest(fmt::format("'after' takes at most {} songs", kMostSongsAfter));
  for (const std::string& id : after) {
    if (const auto song = model.songs().find(id)) model.sequence().extend(context, *song);
  }
  return context;
}

Json list_answer(Json items, const Context& context) {
  Json list = Json::object();
  list["items"] = std::move(items);
  list["source"] = context.at_start() ? "popular" : "personal";
  return list;
}

Json answer_next(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  const Context context = requested_context(model, request);
  const ListFilter filter = filter_of(model, request);
  const std::size_t count = catalogue::list_length(request);
  TopK best;
  if (!likeliest_candidates(model.sequence(), context, filter, count, best))
    likeliest_of_all(model.sequence(), context, filter, count, best);

  Json items = Json::array();
  for (const auto [log_probability, song] : best.best()) {
    items.push_back(model.catalogue().describe(model.songs().name(song)));
    items.back()["probability"] = as_decimal(std::exp(log_probability));
  }
  return list_answer(std::move(items), context);
}

bool next_is_slow(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  const std::size_t count = catalogue::list_length(request);
  if (count > kLongestQuickList) return true;
  const ListFilter filter = filter_of(model, request);
  if (filter.candidate_count() <= kSmallCatalogue) return false;
  TopK best;
  return !likeliest_candidates(model.sequence(), requested_context(model, request), filter, count, best);
}

Json answer_playlist(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  Context context = requested_context(model, request);
  ListFilter filter = filter_of(model, request);
  PlaylistStyle style{
      .length = static_cast<std::size_t>(
          request.integer("length", kUsualPlaylistLength, 1, catalogue::kLongestList)),
      .seed = static_cast<std::uint64_t>(request.integer("seed", 0, INT64_MIN, INT64_MAX)),
      .temperature = request.number("temperature", 1, 0, kHighestTemperature),
      .repeats = request.flag("repeats", false),
  };

  Json items = Json::array();
  const auto add = [&](Index song) { items.push_back(model.catalogue().describe(model.songs().name(song))); };
  if (const auto start = model.songs().find(request.text("start").value_or(""))) {
    model.sequence().extend(context, *start);
    if (filter.allows(*start)) add(*start);
    if (!style.repeats) filter.exclude(*start);
  }
  style.length -= items.size();
  for (const Index song : draw_playlist(model.sequence(), context, filter, style)) add(song);
  return list_answer(std::move(items), context);
}

const Json& playlists_to_score(const PlaysModel& model, const Request& request) {
  const Json* playlists = request.array("playlists", kMostScoredSteps);
  if (playlists == nullptr) throw BadRequest("'playlists' is required: an array of arrays of songs");
  std::uint64_t steps = 0;
  for (const Json& playlist : *playlists) {
    if (!playlist.is_array()) throw BadRequest("each of 'playlists' must be an array of songs");
    steps += playlist.size();
  }
  const std::uint64_t most_steps =
      std::min<std::uint64_t>(kMostScoredSteps, kMostScoringWork / (model.songs().end() + 1));
  if (steps > most_steps) {
    throw BadRequest(
        fmt::format("'playlists' hold {} songs; with a catalogue of {}, one request scores at most {}", steps,
                    model.songs().size(), most_steps));
  }
  return *playlists;
}

/// An unknown song has no probability, so its step and the total are null. Later steps pass over it.
Json score_playlist(const PlaysModel& model, const Json& playlist, const std::vector<float>& at_start) {
  Context context;
  std::vector<float> log_probabilities;
  Json steps = Json::array();
  Json unknown = Json::array();
  double total = 0;
  for (const Json& entry : playlist) {
    const std::string id = id_from(entry, "each song in 'playlists'");
    const auto song = model.songs().find(id);
    if (!song) {
      steps.push_back(nullptr);
      unknown.push_back(id);
      continue;
    }
    if (!context.at_start()) model.sequence().log_probabilities(context, log_probabilities);
    const double step = as_decimal((context.at_start() ? at_start : log_probabilities)[*song]);
    steps.push_back(step);
    total += step;
    model.sequence().extend(context, *song);
  }
  Json scored{{"log_probability", unknown.empty() ? Json(total) : Json()}, {"steps", std::move(steps)}};
  if (!unknown.empty()) scored["unknown"] = std::move(unknown);
  return scored;
}

Json answer_score(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  const Json& playlists = playlists_to_score(model, request);
  std::vector<float> at_start;
  model.sequence().log_probabilities({}, at_start);
  Json scored = Json::array();
  for (const Json& playlist : playlists) scored.push_back(score_playlist(model, playlist, at_start));
  return {{"playlists", std::move(scored)}};
}

bool always_slow(const Model& /*model*/, const Request& /*request*/) { return true; }

catalogue::ItemSpace song_space(const Model& base) {
  const PlaysModel& model = plays_of(base);
  return {
      .items = model.songs(),
      .catalogue = model.catalogue(),
      .vector_of =
          [&model](Index song) { return std::span<const float>(model.sequence().embedding().entry(song)); },
      .activity_of = [&model](Index song) { return model.sequence().items().facts(song).log_popularity; },
  };
}

}  // namespace

double as_decimal(float value) {
  std::array<char, 32> digits;
  double decimal = 0;
  std::from_chars(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr, decimal);
  return decimal;
}

std::vector<QuerySpec> queries() {
  using enum Parameter::Type;
  const Parameter user{"user", text, "The listener whose plays come first."};
  const Parameter after{"after", texts, "Songs taken as just played, oldest first."};
  std::vector<QuerySpec> all{
      {
          .name = "next",
          .verbs = QuerySpec::Verbs::get_and_post,
          .summary = "The likeliest next songs, for a listener or after given songs.",
          .parameters = catalogue::with_list_parameters({user, after}),
          .example = R"({"user":"listener-1","n":5})",
          .run = answer_next,
          .slow = next_is_slow,
      },
      {
          .name = "playlist",
          .verbs = QuerySpec::Verbs::get_and_post,
          .summary = "A playlist drawn song by song, from a given song or from the start.",
          .parameters = catalogue::with_filter_parameters({
              {"start", text, "The first song."},
              user,
              after,
              {"length", integer, "How many songs, 20 by default."},
              {"seed", integer, "The same seed gives the same playlist, until the model learns more."},
              {"temperature", number, "1 follows the model, 0 takes the likeliest song, and more is bolder."},
              {"repeats", flag, "Whether a song may come twice."},
          }),
          .example = R"({"start":"song-1","length":10,"seed":7})",
          .run = answer_playlist,
          .slow = always_slow,
      },
      {
          .name = "score",
          .verbs = QuerySpec::Verbs::post,
          .summary = "The log-probability of playlists and of each step, normalised over all songs.",
          .parameters = {{"playlists", arrays, "Each an array of songs.", true}},
          .example = R"({"playlists":[["song-1","song-2","song-3"]]})",
          .run = answer_score,
          .slow = always_slow,
      },
      catalogue::similar_query<song_space>("song-1"),
      catalogue::map_query<song_space>(),
  };
  std::ranges::move(patterns::queries<std::string>(), std::back_inserter(all));
  return all;
}

}  // namespace freshet::plays
