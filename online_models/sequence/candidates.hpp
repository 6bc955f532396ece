#pragma once

#include <functional>

#include "online_models/core/top_k.hpp"
#include "online_models/sequence/embedding.hpp"
#include "online_models/sequence/neighbours.hpp"

namespace freshet::sequence {

/// What the caller knows beyond the order of plays. Give the same sort to learning as to ranking.
struct Guidance {
  static constexpr std::size_t kMostSuggestions = 64;

  /// If set, items that it refuses cannot come next. It is asked about each candidate once.
  std::function<bool(Index)> allowed;
  /// More candidates, each with a score of order 1, such as half the log of a count, whose worth is learned.
  std::span<const Scored> suggestions;
};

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
  companion_of_last,
  companion_of_earlier,
  repeats,
  repeat_recency,
  is_suggested,
  suggestion_score,
  // From the item itself.
  embedding_log_share,
  distance,
  distance_from_last,
  popularity,
  idle_time,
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
  count,
};
}  // namespace circumstance

/// The items worth scoring in one context: about a hundred, whatever the size of the catalogue.
/// About 30 kB, meant for the stack. Columns are padded to whole packets.
struct Candidates {
  /// Popular items make up this many, so that a list can be filled after an item that is new.
  static constexpr std::size_t kFewest = Items::kChartLength;
  /// The companions of this many of the latest items are candidates.
  static constexpr std::size_t kCompanionSources = 4;
  static constexpr std::size_t kMost = padded((1 + kCompanionSources) * Tally::kSlots + Neighbours::kNearest +
                                              Context::kLongestHistory + Guidance::kMostSuggestions + 1);
  using Column = std::array<float, kMost>;

  /// The place of an item, or `size`.
  [[nodiscard]] std::size_t find(Index item) const {
    return std::find(items.begin(), items.begin() + size, item) - items.begin();
  }

  alignas(Packet) std::array<Column, feature::count> features;
  alignas(Packet) Column embedding_log_shares;  ///< ln P by the embedding, given that a candidate comes next.
  std::array<Index, kMost> items;
  std::array<float, circumstance::count> circumstances;
  std::size_t size;
  bool complete;  ///< Whether they are the whole catalogue.
};

struct Sources {
  const Items& items;
  const Embedding& embedding;
  const Neighbours& neighbours;
};

void gather(const Sources& sources, const Context& context, const Guidance& guidance, Candidates& candidates);

}  // namespace freshet::sequence
