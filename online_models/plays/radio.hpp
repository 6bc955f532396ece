#pragma once

#include "online_models/plays/song_lists.hpp"

namespace freshet::plays {

struct PlaylistStyle {
  std::size_t length;
  std::uint64_t seed;
  double temperature;  ///< Each song is drawn in proportion to P^(1 / temperature); at 0, the likeliest.
  bool repeats;
};

/// The most songs that a playlist keeps near to.
constexpr std::size_t kMostSeedSongs = 16;

/// The songs most played lately of those that pass `filter` and have `tag`, which may be an artist.
std::vector<Index> best_known_with(Index tag, const sequence::Items& songs,
                                   const catalogue::ListFilter& filter);

/// Songs drawn one after another, from among those most like `seed_songs`, or with none like the first that
/// is drawn. Fewer than asked for only if too few pass `filter`.
std::vector<Index> draw_playlist(Listening listening, std::vector<Index> seed_songs,
                                 catalogue::ListFilter filter, const PlaylistStyle& style);

}  // namespace freshet::plays
