#include "online_models/plays/song_lists.hpp"

namespace freshet::plays {
namespace {

using catalogue::ListFilter;
using sequence::Context;
using sequence::SequenceModel;

/// Visits each song that passes `filter`, with its exact log-probability.
template <class Visit>
void for_each_song(const SequenceModel& model, const Context& context, const ListFilter& filter,
                   Visit visit) {
  std::vector<float> log_probabilities;
  model.log_probabilities(context, log_probabilities);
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

/// Like `for_each_song`, but reads only the candidates and the songs that may pass `filter`. So it cannot
/// know how much of "any other song" falls to the latter: it assumes their share of all popularity.
template <class Visit>
void for_each_song_roughly(const SequenceModel& model, const Context& context, const ListFilter& filter,
                           Visit visit) {
  sequence::Ranking ranking;
  model.rank(context, {}, ranking);
  ListFilter others = filter;
  for_each_candidate(ranking, filter, [&](float score, Index song) {
    visit(score, song);
    others.exclude(song);
  });

  const sequence::Items& items = model.items();
  const sequence::Vector position = model.embedding().position(context);
  std::vector<Index> songs;
  std::vector<float> scores;
  float popularity = 0;
  others.for_each_candidate([&](Index song) {
    if (!others.allows(song)) return;
    songs.push_back(song);
    scores.push_back(model.embedding().score(position, song, items));
    popularity += static_cast<float>(items.facts(song).recent_plays + 1);
  });
  sequence::normalise(scores,
                      ranking.other_log_probability() + std::log(popularity / items.total_popularity()));
  for (std::size_t i = 0; i < songs.size(); ++i) visit(scores[i], songs[i]);
}

/// The most popular songs that pass `filter`: enough for the longest playlist, with a choice left at its end.
std::vector<Index> reserve_songs(const sequence::Items& songs, const ListFilter& filter) {
  constexpr std::size_t kReserve = 2 * catalogue::kLongestList;
  std::vector<Index> reserve;
  filter.for_each_candidate([&](Index song) {
    if (filter.allows(song)) reserve.push_back(song);
  });
  const auto end = reserve.begin() + std::min(reserve.size(), kReserve);
  std::ranges::partial_sort(reserve, end, std::greater(),
                            [&](Index song) { return std::pair(songs.facts(song).recent_plays, song); });
  reserve.erase(end, reserve.end());
  return reserve;
}

/// Turns the options' log-probabilities into weights, and draws one. There is at least one.
Index draw_option(std::span<Scored> options, double temperature, Random& random) {
  const Scored likeliest = *std::ranges::max_element(options, {}, &Scored::score);
  if (temperature == 0) return likeliest.index;
  double total = 0;
  for (Scored& option : options) {
    option.score = std::exp(static_cast<float>((option.score - likeliest.score) / temperature));
    total += option.score;
  }
  double remaining = random.uniform() * total;
  for (const Scored& option : options) {
    remaining -= option.score;
    if (remaining < 0) return option.index;
  }
  return likeliest.index;
}

}  // namespace

bool likeliest_candidates(const SequenceModel& model, const Context& context, const ListFilter& filter,
                          std::size_t count, TopK& best) {
  sequence::Ranking ranking;
  model.rank(context, {}, ranking);
  ranking.likeliest(count, best);
  if (!std::ranges::all_of(best.best(), [&](Scored song) { return filter.allows(song.index); })) {
    best.reset(count);
    for_each_candidate(ranking, filter, [&](float score, Index song) { best.offer(score, song); });
  }
  return best.best().size() == count || ranking.size() == model.items().size();
}

void likeliest_of_all(const SequenceModel& model, const Context& context, const ListFilter& filter,
                      std::size_t count, TopK& best) {
  best.reset(count);
  const auto offer = [&](float score, Index song) { best.offer(score, song); };
  if (model.items().end() > kSmallCatalogue && filter.candidate_count() <= kSmallCatalogue) {
    for_each_song_roughly(model, context, filter, offer);
  } else {
    for_each_song(model, context, filter, offer);
  }
}

// In a large catalogue a step that scored every song would take milliseconds, so it draws from the
// candidates, or from a reserve when none of those passes.
std::vector<Index> draw_playlist(const SequenceModel& model, Context context, ListFilter filter,
                                 const PlaylistStyle& style) {
  Random random(style.seed);
  std::vector<Index> playlist;
  std::vector<Index> reserve;
  std::vector<Scored> options;
  const auto add_option = [&](float score, Index song) { options.push_back({score, song}); };
  while (playlist.size() < style.length) {
    options.clear();
    if (model.items().end() <= kSmallCatalogue) {
      for_each_song(model, context, filter, add_option);
    } else {
      sequence::Ranking ranking;
      model.rank(context, {}, ranking);
      for_each_candidate(ranking, filter, add_option);
    }
    if (options.empty()) {
      if (reserve.empty()) reserve = reserve_songs(model.items(), filter);
      const sequence::Vector position = model.embedding().position(context);
      for (const Index song : reserve) {
        if (filter.allows(song)) add_option(model.embedding().score(position, song, model.items()), song);
      }
    }
    if (options.empty()) break;
    const Index song = draw_option(options, style.temperature, random);
    playlist.push_back(song);
    model.extend(context, song);
    if (!style.repeats) filter.exclude(song);
  }
  return playlist;
}

}  // namespace freshet::plays
