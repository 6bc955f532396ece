#pragma once

#include <functional>

#include "online_models/catalogue/catalogue.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::sequence {

/// What a listener has ever done with an item.
struct Past {
  std::uint8_t plays = 0;
  std::uint8_t skips = 0;
  bool bought = false;
  bool disliked = false;
};

/// What the caller knows beyond the order of plays. Give the same sort to learning as to ranking.
struct Guidance {
  static constexpr std::size_t kMostSuggestions = 64;

  /// If set, items that it refuses cannot come next. It is asked about each candidate once.
  std::function<bool(Index)> allowed{};
  /// More candidates, each with a score of order 1, such as half the log of a count, whose worth is learned.
  std::span<const Scored> suggestions{};
  /// If set, it too is asked about each candidate once.
  std::function<Past(Index)> past{};
  const catalogue::Catalogue* catalogue = nullptr;  ///< For tags.
};

}  // namespace freshet::sequence
