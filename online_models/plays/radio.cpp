#include "online_models/plays/radio.hpp"

#include <map>

#include "online_models/sequence/likeness.hpp"

namespace freshet::plays {
namespace {

using catalogue::ListFilter;

/// Turns the options' logarithms into weights, and draws one's place. There is at least one.
std::size_t draw_option(std::span<Scored> options, double temperature, Random& random) {
  const Scored heaviest = *std::ranges::max_element(options, {}, &Scored::score);
  if (temperature == 0) return heaviest.index;
  double total = 0;
  for (Scored& option : options) {
    option.score = std::exp(static_cast<float>((option.score - heaviest.score) / temperature));
    total += option.score;
  }
  double remaining = random.uniform() * total;
  for (const Scored& option : options) {
    remaining -= option.score;
    if (remaining < 0) return option.index;
  }
  return heaviest.index;
}

/// The songs that a playlist may hold, each with the logarithm of its likeness to the nearest seed.
struct Station {
  std::vector<Index> songs;
  std::vector<float> likenesses;
};

/// Each seed brings an equal share, so that a well-known one does not drown the others.
Station station_around(std::span<const Index> seed_songs, const sequence::SequenceModel& model,
                       const ListFilter& filter, std::size_t length) {
  constexpr std::size_t kSongsPerPlace = 3;
  constexpr std::size_t kFewestSongs = 60;
  const std::size_t wanted = std::max(kSongsPerPlace * length, kFewestSongs);
  std::map<Index, float> likenesses;
  for (std::size_t each = wanted / seed_songs.size() + 1;; each *= 2) {
    bool has_all = true;
    for (const Index seed_song : seed_songs) {
      TopK nearest(each);
      sequence::find_alike(model, seed_song, filter, each, nearest);
      has_all &= nearest.best().size() < each;
      for (const auto [likeness, song] : nearest.best()) {
        float& best = likenesses.try_emplace(song, sequence::kNoScore).first->second;
        best = std::max(best, likeness - nearest.best().front().score);
      }
    }
    if (has_all || likenesses.size() >= wanted) break;
  }
  Station station;
  for (const auto& [song, likeness] : likenesses) {
    station.songs.push_back(song);
    station.likenesses.push_back(likeness);
  }
  return station;
}

/// The songs that a listener with no seed may begin with.
Station opening_station(const Listening& listening, const ListFilter& filter) {
  TopK likeliest;
  likeliest_candidates(listening, filter, sequence::Candidates::kMost, likeliest);
  if (likeliest.best().empty()) likeliest_of_all(listening, filter, sequence::Candidates::kFewest, likeliest);
  Station station;
  for (const Scored song : likeliest.best()) station.songs.push_back(song.index);
  station.likenesses.resize(station.songs.size());
  return station;
}

/// Its place in a station that has songs. It is by another artist than the last song, if any is.
std::size_t draw_song(const Station& station, const Listening& listening, double temperature,
                      Random& random) {
  const catalogue::Catalogue& catalogue = *listening.guidance.catalogue;
  const sequence::Context& context = listening.context;
  const Index last_artist = context.at_start() ? kUnknown : catalogue.artist_of(context.latest[0].index);
  const std::vector<float> log_probabilities = log_probabilities_of(listening, station.songs);
  std::vector<Scored> options;
  for (Index place = 0; place < station.songs.size(); ++place)
    options.push_back({log_probabilities[place] + station.likenesses[place], place});
  const auto by_last_artist = [&](Scored option) {
    return catalogue.artist_of(station.songs[option.index]) == last_artist;
  };
  if (last_artist != kUnknown && !std::ranges::all_of(options, by_last_artist))
    std::erase_if(options, by_last_artist);
  return draw_option(options, temperature, random);
}

}  // namespace

std::vector<Index> best_known_with(Index tag, const sequence::Items& songs, const ListFilter& filter) {
  TopK most_played(kMostSeedSongs);
  filter.catalogue().for_each_tagged(tag, [&](Index song) {
    if (filter.allows(song)) most_played.offer(static_cast<float>(songs.facts(song).recent_plays), song);
  });
  std::vector<Index> best(most_played.best().size());
  std::ranges::transform(most_played.best(), best.begin(), &Scored::index);
  return best;
}

std::vector<Index> draw_playlist(Listening listening, std::vector<Index> seed_songs, ListFilter filter,
                                 const PlaylistStyle& style) {
  Random random(style.seed);
  std::vector<Index> playlist;
  Station station = seed_songs.empty() ? opening_station(listening, filter)
                                       : station_around(seed_songs, listening.model, filter, style.length);
  while (playlist.size() < style.length && !station.songs.empty()) {
    const auto place = static_cast<std::ptrdiff_t>(draw_song(station, listening, style.temperature, random));
    const Index song = station.songs[place];
    playlist.push_back(song);
    listening.model.extend(listening.context, song);
    if (seed_songs.empty()) {
      seed_songs.push_back(song);
      if (!style.repeats) filter.exclude(song);
      station = station_around(seed_songs, listening.model, filter, style.length);
    } else if (!style.repeats) {
      station.songs.erase(station.songs.begin() + place);
      station.likenesses.erase(station.likenesses.begin() + place);
    }
  }
  return playlist;
}

}  // namespace freshet::plays
