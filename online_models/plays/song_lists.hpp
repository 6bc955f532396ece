#pragma once

#include "online_models/catalogue/list_filter.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::plays {

/// Up to this many songs, scoring them all takes about a tenth of a millisecond.
constexpr Index kSmallCatalogue = 10'000;

// Both reset `best` to the `count` likeliest next songs that pass `filter`, scored by log-probability.

/// Looks at the candidates only. False if too few of them passed, and other songs might.
bool likeliest_candidates(const sequence::SequenceModel& model, const sequence::Context& context,
                          const catalogue::ListFilter& filter, std::size_t count, TopK& best);
/// Looks at every song that might pass.
void likeliest_of_all(const sequence::SequenceModel& model, const sequence::Context& context,
                      const catalogue::ListFilter& filter, std::size_t count, TopK& best);

struct PlaylistStyle {
  std::size_t length;
  std::uint64_t seed;
  double temperature;  ///< Each song is drawn in proportion to P^(1 / temperature); at 0, the likeliest.
  bool repeats;
};

/// Songs drawn one after another from `context`. Fewer than asked for only if too few pass `filter`.
std::vector<Index> draw_playlist(const sequence::SequenceModel& model, sequence::Context context,
                                 catalogue::ListFilter filter, const PlaylistStyle& style);

}  // namespace freshet::plays
