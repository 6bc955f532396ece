#pragma once

#include <fmt/format.h>

#include "online_models/core/random.hpp"
#include "tests/online_models/plays/jukebox.hpp"

namespace freshet::plays {

constexpr Index kGenres = 6;
constexpr Index kSongsOfGenre = 60;

inline std::string song_of(Index genre, Index number) { return fmt::format("{}-{}", genre, number); }
inline Index genre_of(const std::string& song) { return std::stoul(song); }
inline std::size_t count_of(Index genre, const Songs& songs) {
  return std::ranges::count(songs, genre, genre_of);
}
inline std::size_t place_of(const std::string& song, const Songs& songs) {
  return std::ranges::find(songs, song) - songs.begin();
}

/// Listeners who each play eight songs of one genre, of which a share `straying` are of the next.
inline Jukebox with_genres(double straying = 0) {
  Jukebox box;
  Random random(3);
  for (Index user = 0; user < 900; ++user) {
    for (int play = 0; play < 8; ++play) {
      const Index genre = (user + (random.uniform() < straying ? 1 : 0)) % kGenres;
      const Index number = random.below(kSongsOfGenre);
      box.act(fmt::format("u{}", user), song_of(genre, number),
              {{"artist", fmt::format("band {}.{}", genre, number % 3)}});
    }
  }
  return box;
}

}  // namespace freshet::plays
