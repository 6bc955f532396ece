#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/core/prefetch.hpp"
#include "online_models/ratings/methods/method.hpp"

namespace freshet::ratings {

/// Item-to-item collaborative filtering in constant time: what a user made of their latest items counts for
/// an item by the square of how many raters the two share, as estimated by MinHash (Broder, 1997).
class Neighbours {
 public:
  /// One cache line: a byte for each hash function, and in an item's also the generation of its index.
  /// Bytes are on a logarithmic scale, so that they tell raters apart among ten and among ten million alike.
  using Signature = std::array<std::uint8_t, 64>;

  /// What is kept of a user, who holds it in their row. All zeros before the first rating.
  struct Latest {
    static constexpr std::uint32_t kKept = 48;

    Signature hashes;  ///< Random, so that nothing derived from the user's id is kept.
    std::array<Index, kKept> items;
    std::array<std::uint16_t, kKept> generations;
    std::array<std::int8_t, kKept> scores;  ///< In steps of kVoteStep.
    std::array<std::int8_t, kKept> residuals;
    std::uint32_t count;
    std::uint32_t next;

    FRESHET_FIELDS(Latest, hashes, items, generations, scores, residuals, count, next)
  };

  /// Sums over the user's latest ratings.
  struct Votes {
    float weight = 0;
    float score = 0;     ///< Weighted.
    float residual = 0;  ///< Weighted.
  };

  /// Forgets an item's raters, and voids the votes that name it.
  void reset_item(Index item);

  /// `item` may be kUnknown.
  [[nodiscard]] Votes votes(const Latest& latest, Index item) const;
  void add(Latest& latest, Index item, float score, float residual, Random& random);
  /// Amends a rating, if it is still among the user's latest.
  static void revise(Latest& latest, Index item, float change);
  /// Voids its vote likewise. Returns whether it was the very latest.
  static bool withdraw(Latest& latest, Index item);

  void prefetch(Index item) const {
    if (item != kUnknown) prefetch_line(&raters_.read(item));
  }
  static constexpr std::size_t kBytesPerItem = sizeof(Signature);
  void transfer(Archive& archive) { raters_.transfer(archive); }

 private:
  Rows<Signature> raters_;  // The least of each of their hashes.
};

}  // namespace freshet::ratings
