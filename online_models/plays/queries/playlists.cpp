#include <fmt/format.h>

#include "online_models/catalogue/pages.hpp"
#include "online_models/plays/queries/asking.hpp"
#include "online_models/plays/queries/queries.hpp"
#include "online_models/plays/radio.hpp"
#include "online_models/sequence/similarity.hpp"

namespace freshet::plays {
namespace {

using sequence::Context;

constexpr std::int64_t kUsualPlaylistLength = 20;
constexpr double kHighestTemperature = 100;
constexpr std::size_t kMostScoredSteps = 200'000;
/// Steps times songs: about ten seconds of work.
constexpr std::uint64_t kMostScoringWork = 1'000'000'000;

/// The songs that the request names, by their ids or their artist, if they have been played or described.
std::vector<std::string> named_songs(const PlaysModel& model, const Request& request) {
  const catalogue::Catalogue& catalogue = model.catalogue();
  std::vector<std::string> ids = request.texts("start");
  if (ids.size() > kMostSeedSongs)
    throw BadRequest(fmt::format("'start' takes at most {} songs", kMostSeedSongs));
  std::erase_if(
      ids, [&](const std::string& id) { return !model.songs().find(id) && catalogue.tags_of(id).empty(); });
  const auto name = request.text("artist");
  if (!name) return ids;
  const auto artist = catalogue.find_artist(*name);
  if (!artist) throw BadRequest(fmt::format("artist '{}' is not known", *name), 404);
  const auto played = best_known_with(*artist, model.sequence().items(), {catalogue, model.songs()});
  for (const Index song : played) ids.emplace_back(model.songs().name(song));
  if (played.empty()) ids.emplace_back(catalogue.member(*artist, 0).id);
  return ids;
}

/// What the playlist keeps near to: the songs named, or else the session so far, or else the tag.
std::vector<Index> seed_songs_of(const Asking& asking, std::span<const std::string> named) {
  constexpr std::size_t kStandIns = 3;
  const PlaysModel& model = asking.model;
  const sequence::Items& songs = model.sequence().items();
  std::vector<Index> seed_songs;
  for (const std::string& id : named) {
    if (const auto song = model.songs().find(id)) {
      seed_songs.push_back(*song);
      continue;
    }
    TopK alike(kStandIns);
    find_by_tags(sequence::space_of(model.sequence(), model.songs(), model.catalogue()),
                 model.catalogue().tags_of(id), {model.catalogue(), model.songs()}, kStandIns, alike);
    for (const Scored song : alike.best()) seed_songs.push_back(song.index);
  }
  if (!seed_songs.empty()) return seed_songs;
  constexpr std::size_t kLatest = 4;
  const auto session = asking.listening.context.session();
  for (const sequence::ItemRef song : session.first(std::min(session.size(), kLatest)))
    seed_songs.push_back(song.index);
  if (!seed_songs.empty() || asking.filter.tags().empty()) return seed_songs;
  return best_known_with(asking.filter.tags().front(), songs, asking.filter);
}

Json answer_playlist(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  Asking asking = Asking::of(model, request);
  PlaylistStyle style{
      .length = static_cast<std::size_t>(
          request.integer("length", kUsualPlaylistLength, 1, catalogue::kLongestList)),
      .seed = static_cast<std::uint64_t>(request.integer("seed", 0, INT64_MIN, INT64_MAX)),
      .temperature = request.number("temperature", 1, 0, kHighestTemperature),
      .repeats = request.flag("repeats", false),
  };
  const std::vector<std::string> named = named_songs(model, request);
  const std::vector<Index> seed_songs = seed_songs_of(asking, named);
  const bool is_personal = !seed_songs.empty() || asking.listening.context.length > 0;

  Json items = Json::array();
  const auto add = [&](std::string_view id) { items.push_back(model.catalogue().describe(id)); };
  if (!named.empty()) {
    const std::string& first = named.front();
    if (const auto song = model.songs().find(first)) model.sequence().extend(asking.listening.context, *song);
    if (asking.filter.allows(first)) add(first);
    if (!style.repeats) asking.filter.exclude(first);
  }
  style.length -= items.size();
  for (const Index song : draw_playlist(asking.listening, seed_songs, asking.filter, style))
    add(model.songs().name(song));
  return list_answer(std::move(items), is_personal);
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
    if (!context.at_start())
      model.sequence().log_probabilities(context, {.catalogue = &model.catalogue()}, log_probabilities);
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
  model.sequence().log_probabilities({}, {.catalogue = &model.catalogue()}, at_start);
  Json scored = Json::array();
  for (const Json& playlist : playlists) scored.push_back(score_playlist(model, playlist, at_start));
  return {{"playlists", std::move(scored)}};
}

}  // namespace

std::vector<QuerySpec> playlist_queries() {
  using enum Parameter::Type;
  return {
      {.name = "playlist",
       .verbs = QuerySpec::Verbs::get_and_post,
       .summary = "A playlist that keeps near some songs, an artist or a tag.",
       .parameters = catalogue::with_filter_parameters(with_listener_parameters({
           {"start", texts, "Songs to keep near. The playlist begins with the first."},
           {"artist", text, "An artist to begin with, and to keep near."},
           {"length", integer, "How many songs, 20 by default."},
           {"seed", integer, "The same seed gives the same playlist, until the model learns more."},
           {"temperature", number, "1 follows the model, 0 takes the likeliest song, and more is bolder."},
           {"repeats", flag, "Whether a song may come twice."},
       })),
       .example = R"({"start":"song-1","length":10,"seed":7})",
       .run = answer_playlist,
       .slow = catalogue::always_slow},
      {.name = "score",
       .verbs = QuerySpec::Verbs::post,
       .summary = "The log-probability of playlists and of each step, normalised over all songs.",
       .parameters = {{"playlists", arrays, "Each an array of songs.", true}},
       .example = R"({"playlists":[["song-1","song-2","song-3"]]})",
       .run = answer_score,
       .slow = catalogue::always_slow},
  };
}

}  // namespace freshet::plays
