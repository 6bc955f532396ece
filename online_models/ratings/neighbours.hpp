#pragma once

#include <array>

#include "online_models/ratings/method.hpp"

namespace freshet::ratings {

/// Item-to-item collaborative filtering in constant time: what a user made of their latest items counts for
/// an item by the square of how many raters the two share, as estimated by MinHash (Broder, 1997).
class Neighbours {
 public:
  /// Sums over the user's latest ratings.
  struct Votes {
    float weight = 0;
    float score = 0;     ///< Weighted.
    float residual = 0;  ///< Weighted.
  };

  void reset_user(Index user);
  void reset_item(Index item);

  /// Either may be kUnknown.
  [[nodiscard]] Votes votes(Index user, Index item) const;
  void add(Index user, Index item, float score, float residual, Random& random);
  /// Amends a rating, if it is still among the user's latest.
  void revise(Index user, Index item, float change);

  void prefetch(Index user, Index item) const;
  static constexpr std::size_t bytes_per_user() { return sizeof(Latest); }
  static constexpr std::size_t bytes_per_item() { return sizeof(Raters); }
  void transfer(Archive& archive);

 private:
  static constexpr std::uint32_t kKept = 47;
  static constexpr std::size_t kHashes = 62;

  /// One cache line, as the latest items' are all read for each rating.
  struct Raters {
    /// The least value of each hash function over the raters, on a logarithmic scale so that a byte tells
    /// raters apart among ten and among ten million alike.
    std::array<std::uint8_t, kHashes> minima;
    std::uint16_t generation;  // Of the index.
  };
  struct Vote {
    Index item;
    std::uint16_t generation;
    std::int8_t score;  // In steps of kVoteStep.
    std::int8_t residual;
  };
  struct Latest {
    std::uint32_t seed;  // Stands for the user in hashes, so that nothing derived from their id is kept.
    std::uint16_t count;
    std::uint16_t next;
    std::array<Vote, kKept> votes;
  };

  Rows<Latest> latest_;
  Rows<Raters> raters_;
};

}  // namespace freshet::ratings
