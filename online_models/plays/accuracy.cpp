#include "online_models/plays/accuracy.hpp"

#include "online_models/core/archive.hpp"

namespace freshet::plays {
namespace {

using sequence::ItemRef;
using sequence::Items;
using sequence::Tally;

enum Predictor : std::size_t { kModel, kPopularity, kMarkov };
enum Measured : std::size_t { kHit, kReciprocalRank };

// A place counts from 0. Any from kScoredLength up is a miss.

std::size_t place_by_popularity(ItemRef song, const Items& songs) {
  const auto top = songs.chart().first(std::min(songs.chart().size(), kScoredLength));
  const auto found = std::ranges::find(top, song.serial, &ItemRef::serial);
  return found == top.end() ? kScoredLength : found - top.begin();
}

std::size_t place_by_successors(ItemRef song, const Tally& successors, const Items& songs) {
  const std::size_t own_slot = successors.find(song);
  const bool is_successor = own_slot != Tally::kSlots;
  if (!is_successor && place_by_popularity(song, songs) == kScoredLength) return kScoredLength;

  const float own_count = is_successor ? successors.counts[own_slot] : 0;
  std::size_t place = 0;
  for (std::size_t slot = 0, size = successors.size(); slot < size; ++slot)
    place += successors.counts[slot] > own_count && songs.current(successors.item(slot)) ? 1 : 0;
  if (is_successor) return place;
  for (const ItemRef popular : songs.chart()) {
    if (popular.serial == song.serial) break;
    place += successors.find(popular) == Tally::kSlots ? 1 : 0;
  }
  return place;
}

}  // namespace

Accuracy::Accuracy()
    : scoreboard_({"model", "popularity", "markov"}, {Measure::hit_at_10, Measure::reciprocal_rank_at_10}) {}

void Accuracy::remember(Index listener, std::span<const Scored> offered, const Items& songs) {
  offers_.reach(listener);
  Offer& offer = offers_.write(listener) = {};
  for (std::size_t place = 0; place < std::min(offered.size(), kScoredLength); ++place)
    offer[place] = songs.facts(offered[place].index).serial;
}

void Accuracy::score(Index listener, Index song, const sequence::SequenceModel& model) {
  const Items& songs = model.items();
  if (!songs.live(song)) {
    for (const Predictor predictor : {kModel, kPopularity, kMarkov}) record(predictor, kScoredLength);
    return;
  }
  const ItemRef played = songs.ref(song);
  const Offer& offer = offers_.read(listener);
  record(kModel, std::ranges::find(offer, played.serial) - offer.begin());
  record(kPopularity, place_by_popularity(played, songs));
  record(kMarkov, place_by_successors(played, model.successors(model.context_of(listener)), songs));
}

void Accuracy::record(std::size_t predictor, std::size_t place) {
  const double hit = place < kScoredLength ? 1 : 0;
  scoreboard_.add(predictor, kHit, hit);
  scoreboard_.add(predictor, kReciprocalRank, hit / static_cast<double>(place + 1));
}

void Accuracy::transfer(Archive& archive) {
  archive.section("plays.accuracy", 1);
  archive(offers_, scoreboard_);
}

}  // namespace freshet::plays
