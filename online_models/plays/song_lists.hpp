#pragma once

#include "online_models/catalogue/list_maker.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::plays {

/// Up to this many songs, scoring them all takes about a tenth of a millisecond.
constexpr Index kSmallCatalogue = 10'000;

/// What a listener's lists are made from.
struct Listening {
  void rank(sequence::Ranking& ranking) const { model.rank(context, guidance, ranking); }

  const sequence::SequenceModel& model;
  sequence::Context context;
  sequence::Guidance guidance;
};

/// Nothing says how likely a song is that has had no play.
inline float probability_of(const catalogue::Listed& entry) {
  return entry.item == kUnknown ? 0 : std::exp(entry.score);
}

// Both reset `best` to the `count` likeliest next songs that pass `filter`, scored by log-probability.

/// Looks at the candidates only. False if too few of them passed, and other songs might.
bool likeliest_candidates(const Listening& listening, const catalogue::ListFilter& filter, std::size_t count,
                          TopK& best);
/// Looks at every song that might pass.
void likeliest_of_all(const Listening& listening, const catalogue::ListFilter& filter, std::size_t count,
                      TopK& best);

/// The log-probability of each of `songs`, which are live and distinct, without a look at the whole of a
/// large catalogue. Those that are no candidates are then given their share of all popularity, among them.
std::vector<float> log_probabilities_of(const Listening& listening, std::span<const Index> songs);

/// Resets `best` to the `count` songs that pass `filter` and suit the listener's taste best.
void most_suitable(Listening listening, const catalogue::ListFilter& filter, std::size_t count, TopK& best);
/// How well each of `songs` does, on the same scale.
std::vector<float> suitabilities_of(Listening listening, std::span<const Index> songs);

}  // namespace freshet::plays
