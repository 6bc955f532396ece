#include "online_models/plays/radio.hpp"

#include <set>

#include "online_models/sequence/likeness.hpp"

namespace freshet::plays {
namespace {

using catalogue::ListFilter;

std::vector<Index> indices_of(std::span<const Scored> songs) {
  std::vector<Index> indices(songs.size());
  std::ranges::transform(songs, indices.begin(), &Scored::index);
  return indices;
}

/// Turns the options' log-probabilities into weights, and draws one. There is at least one.
Index draw_option(std::span<Scored> options, double temperature, Random& random) {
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

/// The songs that a playlist may hold: for each seed, those most like it.
class Station {
 public:
  Station(std::span<const Index> seed_songs, const sequence::SequenceModel& model, const ListFilter& filter,
          std::size_t length) {
    constexpr std::size_t kSongsPerPlace = 3;
    constexpr std::size_t kFewestSongs = 40;
    constexpr std::size_t kFewestPerSeed = 15;
    const std::size_t wanted = std::max(kSongsPerPlace * length, kFewestSongs);
    for (std::size_t each = std::max(wanted / seed_songs.size(), kFewestPerSeed);; each *= 2) {
      by_seed_.clear();
      for (const Index seed_song : seed_songs) {
        TopK nearest(each);
        sequence::find_alike(model, seed_song, filter, each, nearest);
        by_seed_.push_back(indices_of(nearest.best()));
      }
      if (by_seed_.front().size() < each || 3 * all().size() >= 2 * wanted) return;
    }
  }

  /// The seeds take turns, so that a playlist does not settle on one.
  [[nodiscard]] const std::vector<Index>& at_turn(std::size_t turn) const {
    return by_seed_[turn % by_seed_.size()];
  }
  [[nodiscard]] std::vector<Index> all() const {
    std::set<Index> songs;
    for (const auto& near : by_seed_) songs.insert(near.begin(), near.end());
    return {songs.begin(), songs.end()};
  }
  void remove(Index song) {
    for (auto& near : by_seed_) std::erase(near, song);
  }

 private:
  std::vector<std::vector<Index>> by_seed_;
};

/// The songs that a listener with no seed may begin with.
std::vector<Index> opening_songs(const Listening& listening, const ListFilter& filter) {
  TopK likeliest;
  likeliest_candidates(listening, filter, sequence::Candidates::kMost, likeliest);
  if (likeliest.best().empty()) likeliest_of_all(listening, filter, sequence::Candidates::kFewest, likeliest);
  return indices_of(likeliest.best());
}

std::vector<Index> by_other_artists(std::vector<Index> songs, const Listening& listening) {
  const catalogue::Catalogue& catalogue = *listening.guidance.catalogue;
  const Index last =
      listening.context.at_start() ? kUnknown : catalogue.artist_of(listening.context.latest[0].index);
  if (last != kUnknown) std::erase_if(songs, [&](Index song) { return catalogue.artist_of(song) == last; });
  return songs;
}

/// The nearest song by another artist than the last, for when all near the seeds are by that one.
std::vector<Index> nearest_by_other_artist(Index seed_song, const Listening& listening, ListFilter filter) {
  const Index last = filter.catalogue().artist_of(listening.context.latest[0].index);
  filter.exclude_if(
      [&catalogue = filter.catalogue(), last](Index song) { return catalogue.artist_of(song) == last; });
  TopK nearest(1);
  sequence::find_alike(listening.model, seed_song, filter, 1, nearest);
  return indices_of(nearest.best());
}

}  // namespace

std::vector<Index> best_known_with(Index tag, const sequence::Items& songs, const ListFilter& filter) {
  TopK most_played(kMostSeedSongs);
  filter.catalogue().for_each_tagged(tag, [&](Index song) {
    if (filter.allows(song)) most_played.offer(static_cast<float>(songs.facts(song).recent_plays), song);
  });
  return indices_of(most_played.best());
}

std::vector<Index> draw_playlist(Listening listening, std::vector<Index> seed_songs, ListFilter filter,
                                 const PlaylistStyle& style) {
  Random random(style.seed);
  std::vector<Index> playlist;
  const auto play_one_of = [&](std::span<const Index> songs) {
    std::vector<Scored> options;
    for (const float log_probability : log_probabilities_of(listening, songs))
      options.push_back({log_probability, songs[options.size()]});
    playlist.push_back(draw_option(options, style.temperature, random));
    listening.model.extend(listening.context, playlist.back());
    if (!style.repeats) filter.exclude(playlist.back());
  };
  if (seed_songs.empty()) {
    const std::vector<Index> openers = opening_songs(listening, filter);
    if (openers.empty() || style.length == 0) return playlist;
    play_one_of(openers);
    seed_songs = playlist;
  }
  Station station(seed_songs, listening.model, filter, style.length);
  bool has_other_artists = true;
  while (playlist.size() < style.length) {
    std::vector<Index> songs = by_other_artists(station.at_turn(playlist.size() + 1), listening);
    if (songs.empty()) songs = by_other_artists(station.all(), listening);
    if (songs.empty() && station.all().empty()) break;
    if (songs.empty() && has_other_artists)
      songs = nearest_by_other_artist(seed_songs.front(), listening, filter);
    has_other_artists &= !songs.empty();
    play_one_of(songs.empty() ? station.all() : songs);
    if (!style.repeats) station.remove(playlist.back());
  }
  return playlist;
}

}  // namespace freshet::plays
