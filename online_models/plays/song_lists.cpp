#include "online_models/plays/song_lists.hpp"

#include <unordered_map>

#include "online_models/sequence/likeness.hpp"

namespace freshet::plays {
namespace {

using catalogue::ListFilter;

/// Visits each song that passes `filter`, with its exact log-probability.
template <class Visit>
void for_each_song(const Listening& listening, const ListFilter& filter, Visit visit) {
  std::vector<float> log_probabilities;
  listening.model.log_probabilities(listening.context, listening.guidance, log_probabilities);
  filter.for_each_candidate([&](Index song) {
    if (filter.allows(song)) visit(log_probabilities[song], song);
  });
}

template <class Visit>
void for_each_candidate(const sequence::Ranking& ranking, const ListFilter& filter, Visit visit) {
  for (std::size_t place = 0; place < ranking.size(); ++place) {
    if (filter.allows(ranking.item(place))) visit(ranking.log_probability(place), ranking.item(place));
  }
}

}  // namespace

bool likeliest_candidates(const Listening& listening, const ListFilter& filter, std::size_t count,
                          TopK& best) {
  sequence::Ranking ranking;
  listening.rank(ranking);
  ranking.likeliest(count, best);
  if (!std::ranges::all_of(best.best(), [&](Scored song) { return filter.allows(song.index); })) {
    best.reset(count);
    for_each_candidate(ranking, filter, [&](float score, Index song) { best.offer(score, song); });
  }
  return best.best().size() == count || ranking.size() == listening.model.items().size();
}

void likeliest_of_all(const Listening& listening, const ListFilter& filter, std::size_t count, TopK& best) {
  best.reset(count);
  if (listening.model.items().end() <= kSmallCatalogue || filter.candidate_count() > kSmallCatalogue)
    return for_each_song(listening, filter, [&](float score, Index song) { best.offer(score, song); });
  std::vector<Index> songs;
  filter.for_each_candidate([&](Index song) {
    if (filter.allows(song)) songs.push_back(song);
  });
  const std::vector<float> scores = log_probabilities_of(listening, songs);
  for (std::size_t i = 0; i < songs.size(); ++i) best.offer(scores[i], songs[i]);
}

std::vector<float> log_probabilities_of(const Listening& listening, std::span<const Index> songs) {
  const sequence::SequenceModel& model = listening.model;
  std::vector<float> result(songs.size());
  if (model.items().end() <= kSmallCatalogue) {
    std::vector<float> of_all;
    model.log_probabilities(listening.context, listening.guidance, of_all);
    std::ranges::transform(songs, result.begin(), [&](Index song) { return of_all[song]; });
    return result;
  }
  sequence::Ranking ranking;
  listening.rank(ranking);
  std::unordered_map<Index, float> of_candidates;
  for (std::size_t place = 0; place < ranking.size(); ++place)
    of_candidates[ranking.item(place)] = ranking.log_probability(place);
  const sequence::Vector position = model.embedding().position(listening.context);
  float popularity = 1;
  std::ranges::transform(songs, result.begin(), [&](Index song) {
    if (of_candidates.contains(song)) return sequence::kNoScore;
    popularity += static_cast<float>(model.items().facts(song).recent_plays + 1);
    return model.rough_score(position, song);
  });
  sequence::normalise(
      result, ranking.other_log_probability() + std::log(popularity / model.items().total_popularity()));
  for (std::size_t i = 0; i < songs.size(); ++i) {
    if (const auto found = of_candidates.find(songs[i]); found != of_candidates.end())
      result[i] = found->second;
  }
  return result;
}

void most_suitable(Listening listening, const ListFilter& filter, std::size_t count, TopK& best) {
  constexpr std::size_t kSpare = 100;
  listening.context = listening.context.in_general();
  TopK likeliest;
  likeliest_candidates(listening, filter, count + kSpare, likeliest);
  if (likeliest.best().size() < count) likeliest_of_all(listening, filter, count + kSpare, likeliest);
  const sequence::Affinity affinity(listening.model, filter.catalogue(), listening.context);
  best.reset(count);
  for (const auto [log_probability, song] : likeliest.best())
    best.offer(affinity.score(song, log_probability), song);
}

std::vector<float> suitabilities_of(Listening listening, std::span<const Index> songs) {
  listening.context = listening.context.in_general();
  std::vector<float> scores = log_probabilities_of(listening, songs);
  const sequence::Affinity affinity(listening.model, *listening.guidance.catalogue, listening.context);
  for (std::size_t i = 0; i < songs.size(); ++i) scores[i] = affinity.score(songs[i], scores[i]);
  return scores;
}

}  // namespace freshet::plays
