#pragma once

#include <bit>
#include <limits>
#include <numbers>
#include <vector>

#include "online_models/core/prefetch.hpp"
#include "online_models/core/rows.hpp"

namespace freshet::ratings {

/// Counts of each item's ratings that fade by half in a half-life, and the items that lead by them.
///
/// Nothing is ever multiplied down: later ratings weigh more instead. A weight is a float's bits with the
/// halvings so far added to its exponent, in 64 bits, so it never overflows and compares as an integer.
class Trending {
 public:
  using Weight = std::uint64_t;
  struct Leader {
    Weight weight;
    std::uint64_t item;
    FRESHET_LAYOUT(Leader, 0, 128132, weight, item)
  };
  /// A half-life lasts until both have passed: a busy stream goes by time, and a quiet one by ratings.
  struct HalfLife {
    std::int64_t ratings;
    std::int64_t ms;
  };

  explicit Trending(HalfLife half_life) : half_life_(half_life) {}

  void add_item(Index item) { entries_.reach(item); }
  void clear(Index item);
  /// Counts one rating. One that is older than the latest counts as what it would have faded to.
  void count(Index item, std::int64_t ts_ms);
  /// Takes off what a rating of that time has faded to, as near as is known.
  void uncount(Index item, std::int64_t ts_ms);

  [[nodiscard]] Weight weight(Index item) const { return entries_.read(item).weight; }
  /// The natural logarithm of the faded count, to within 0.06, which a float's bits give for free.
  [[nodiscard]] float log_count(Weight weight) const {
    const auto octaves = static_cast<float>(static_cast<std::int64_t>(weight - offset() - bits_of(unit_)));
    return octaves * (std::numbers::ln2_v<float> / kOctave);
  }
  [[nodiscard]] bool leads(Index item) const { return entries_.read(item).place != 0; }
  /// Items that outweigh all others, but for withdrawals: one to two thousand, the heaviest mostly first.
  [[nodiscard]] std::span<const Leader> leaders() const { return leaders_; }

  void prefetch(Index item) const { prefetch_line(&entries_.read(item)); }
  static constexpr std::size_t bytes_per_item() { return sizeof(Entry); }
  /// `clock_ms` is the time of the latest rating, for a state that did not keep it.
  void transfer(Archive& archive, std::int64_t clock_ms);

 private:
  static constexpr std::uint64_t kOctave = std::uint64_t{1} << 23;
  static constexpr std::int64_t kStepsPerHalfLife = 16;

  struct Entry {
    Weight weight;
    std::uint64_t place;  // Among the leaders, from 1; 0 for other items.
    FRESHET_LAYOUT(Entry, 0, 521239, weight, place)
  };

  static std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
  [[nodiscard]] std::uint64_t offset() const { return steps_ / kStepsPerHalfLife * kOctave; }
  [[nodiscard]] float count_in(Weight weight) const;
  void advance_to(std::int64_t ts_ms);
  [[nodiscard]] float worth_at_age(std::int64_t age_ms) const;
  void fade();
  void cut_leaders();

  HalfLife half_life_;
  Rows<Entry> entries_;
  std::vector<Leader> leaders_;
  Weight bar_ = 0;  // Every item above it is a leader.
  std::uint64_t steps_ = 0;
  std::int64_t ratings_since_step_ = 0;
  std::int64_t stepped_to_ms_ = std::numeric_limits<std::int64_t>::min();
  std::int64_t clock_ms_ = std::numeric_limits<std::int64_t>::min() / 2;
  std::int64_t gaps_ = 0;
  float mean_gap_ms_ = 0;  // Between ratings, lately.
  float unit_ = 1;         // What a rating weighs now: from 1 up to 2.
};

}  // namespace freshet::ratings
