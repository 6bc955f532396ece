#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/core/simd.hpp"
#include "online_models/sequence/items.hpp"

namespace freshet::sequence {

/// For each owner, an item or a tag, fading counts of the items seen most often after and before it.
///
/// An owner's counts lie in a small hash table that grows while it is crowded, up to a bound. So counting
/// touches one cache line, and a rare owner takes little memory.
class CountTable {
 public:
  static constexpr std::size_t kSlots = kPacketSize;
  /// Counts are stored in these parts of one.
  static constexpr float kParts = 32;

  /// One more than an item's index, and the low bits of its serial, which tell most stale ones apart.
  using Key = std::uint32_t;
  static constexpr int kSerialBits = 6;
  static Key key_of(ItemRef item) {
    return (item.index + 1) << kSerialBits | item.serial % (1U << kSerialBits);
  }
  static Index index_in(Key key) { return (key >> kSerialBits) - 1; }

  struct Bucket {
    std::array<Key, kSlots> keys;  ///< 0 for an empty slot.
    std::array<std::uint16_t, kSlots> after;
    std::array<std::uint16_t, kSlots> before;
    FRESHET_LAYOUT(Bucket, 0, 638650, keys, after, before)
  };
  struct Counts {
    float after;
    float before;
  };

  struct Bounds {
    std::size_t most_buckets;
    float most_total;  ///< An owner's counts are halved whenever they add up to this.
  };

  explicit CountTable(Bounds bounds) : bounds_(bounds) {}

  [[nodiscard]] std::span<const Bucket> buckets(Index owner) const { return buckets_.read(owner); }
  /// Of all that was counted, also what has since lost its slot.
  [[nodiscard]] float total(Index owner) const { return owner < totals_.size() ? totals_.read(owner) : 0; }
  /// The sum of an item's two counts.
  [[nodiscard]] float find(Index owner, ItemRef item) const;
  [[nodiscard]] float highest(Index owner) const;
  /// Calls `visit(index, count)` for each item that still lives.
  template <class Visit>
  void for_each(Index owner, const Items& items, Visit visit) const {
    for (const Bucket& bucket : buckets(owner)) {
      for (std::size_t slot = 0; slot < kSlots; ++slot) {
        const Key key = bucket.keys[slot];
        if (key != 0 && is_current(key, items))
          visit(index_in(key), static_cast<float>(bucket.after[slot] + bucket.before[slot]) / kParts);
      }
    }
  }
  static bool is_current(Key key, const Items& items) {
    return !items.any_removed() || (items.live(index_in(key)) && key_of(items.ref(index_in(key))) == key);
  }

  void prefetch(Index owner, ItemRef item) const;
  /// Neither count may be above 64.
  void add(Index owner, ItemRef item, Counts counts);
  void clear(Index owner);

  [[nodiscard]] std::size_t bytes() const { return buckets_.bytes(); }
  void transfer(Archive& archive);

 private:
  static std::size_t home_of(Key key, std::size_t buckets) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    return (std::uint64_t{(key >> kSerialBits) * kGoldenRatio} * buckets) >> 32;
  }
  std::span<Bucket> grow(Index owner);

  Bounds bounds_;
  Lists<Bucket> buckets_;
  Rows<float> totals_;
};

}  // namespace freshet::sequence
