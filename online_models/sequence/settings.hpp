#pragma once

#include <cstddef>

namespace freshet::sequence {

constexpr int kMostDimensions = 32;
constexpr std::size_t kLongestContext = 16;
constexpr std::size_t kMostNegatives = 256;

/// Only `reranked` and `dimensions` must stay the same between saving and loading.
struct Settings {
  bool reranked = true;  ///< Otherwise the embedding alone scores the items.
  int dimensions = kMostDimensions;
  std::size_t context = kLongestContext;  ///< How many of the latest items' exit vectors are averaged.
  float context_decay = 0.9F;             ///< The weight of each of them, relative to the one after it.
  std::size_t negatives = 48;
  float learning_rate = 0.6F;
  float coupling = 0.65F;  ///< The share of a step on either of an item's vectors that the other takes too.
  bool popularity = true;
};

}  // namespace freshet::sequence
