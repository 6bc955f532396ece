#pragma once

#include "online_models/sequence/embedding.hpp"
#include "online_models/sequence/guidance.hpp"
#include "online_models/sequence/neighbours.hpp"

namespace freshet::sequence {

/// What is known of one candidate, scaled to order 1. "Last" is the item that the listener played last.
namespace feature {
enum : std::size_t {
  // From the lists that named it.
  is_successor,
  successor_count,
  successor_share,
  successor_recency,
  same_predecessor,
  same_listener,
  repeats,
  repeat_recency,
  repeat_weight,
  in_session,
  followed_in_history,
  times_played,
  bought,
  is_suggested,
  suggestion_score,
  // From the Support, in the order of its lanes.
  after_last,
  before_last,
  after_earlier,
  before_earlier,
  lasting,
  by_tag,
  disliked,
  support,
  // From the item itself.
  tags_of_last,
  tags_of_recent,
  embedding_log_share,
  distance,
  distance_from_last,
  distance_from_taste,
  popularity,
  idle_time,
  popularity_gap,
  count,
};
}  // namespace feature

/// What is known of the situation, the same for all candidates.
namespace circumstance {
enum : std::size_t {
  constant,
  at_start,
  history_length,
  last_popularity,
  successors_seen,
  follow_rate,
  repeat_rate,
  embedding_coverage,
  session_length,
  last_weight,
  count,
};
}  // namespace circumstance

/// The items worth scoring in one context: one or two hundred, whatever the size of the catalogue.
/// About 30 kB, meant for the stack. Columns are padded to whole packets.
struct Candidates {
  /// Popular items make up this many, so that a list can be filled after an item that is new.
  static constexpr std::size_t kFewest = Items::kChartLength;
  /// So many more are taken for the counts that support them.
  static constexpr std::size_t kMostSupported = 80;
  static constexpr std::size_t kMost =
      padded(Tally::kSlots + Neighbours::kNearest + Context::kLongestHistory + Guidance::kMostSuggestions +
             kMostSupported) +
      2 * kPacketSize;
  using Column = std::array<float, kMost>;

  /// The place of an item, or `size`.
  [[nodiscard]] std::size_t find(Index item) const {
    return std::find(items.begin(), items.begin() + size, item) - items.begin();
  }

  alignas(Packet) std::array<Column, feature::count> features;
  alignas(Packet) Column embedding_log_shares;  ///< ln P by the embedding, given that a candidate comes next.
  alignas(Packet) Column aversions;             ///< The share of its support that comes from disliked items.
  std::array<Index, kMost> items;
  std::array<Past, kMost> pasts;
  std::array<float, circumstance::count> circumstances;
  std::size_t size;
  bool complete;  ///< Whether they are the whole catalogue.
};

struct Sources {
  const Items& items;
  const Embedding& embedding;
  const Neighbours& neighbours;
  bool never_repeats;  ///< Then a listener's own items are no candidates.
  Index listeners;
};

void gather(const Sources& sources, const Context& context, const Guidance& guidance, Candidates& candidates);

}  // namespace freshet::sequence
