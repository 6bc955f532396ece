#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "online_models/core/id_table.hpp"

namespace freshet::catalogue {

/// A number for each item that a user has met, such as their latest rating, and if asked its time: a hash
/// table per user, two thirds to nine tenths full, at 8 bytes an entry and 6 more for a time. An entry notes
/// its item's generation, so it lapses when the item is evicted. `items` is always the model's table.
class Histories {
 public:
  class History;

  /// A rating as it is kept: to twelve significant bits, which is exact for halves up to 2,048.
  static float rounded(double rating) { return rating_in(pack(rating, 0)); }

  void add_user(Index user) { counts_.reach(user); }
  void clear(Index user);

  /// Where a user's rating of an item is, or would be. Valid until the histories next change.
  struct Entry {
    Index user;
    Index item;
    std::uint32_t generation;
    std::uint32_t place;
    bool is_taken;  ///< Perhaps by a rating that has lapsed or been withdrawn.
    bool was_withdrawn;
    std::optional<float> rating;  ///< Nothing if there is none now.
    std::int64_t ts_ms;           ///< Of the last `set` that had one, or long ago.
  };
  Entry entry(Index user, Index item, const IdTable& items);
  /// NaN withdraws the rating.
  void set(const Entry& entry, double rating);
  void set(const Entry& entry, double rating, std::int64_t ts_ms);

  /// Valid until the histories next change. `user` may be kUnknown.
  [[nodiscard]] History of(Index user, const IdTable& items) const;

  /// Calls `visit(item, rating)` for each of the user's ratings.
  template <class Visit>
  void for_each(Index user, const IdTable& items, Visit visit) const {
    for (const Bucket& bucket : tables_.read(user)) {
      for (std::size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
        const Index item = bucket.keys[slot] - 1;
        if (is_current(bucket.values[slot], items.generation(item)) && !is_withdrawn(bucket.values[slot]))
          visit(item, rating_in(bucket.values[slot]));
      }
    }
  }

  void prefetch_place(Index user) const {
    tables_.prefetch_place(user);
    times_.prefetch_place(user);
    prefetch_line(&counts_.read(user));
  }
  void prefetch(Index user, Index item) const {
    const auto table = tables_.read(user);
    const std::size_t home = home_of(item + 1, table.size());
    prefetch_line(table.data() + home);
    if (const auto times = times_.read(user); !times.empty()) prefetch_line(&times[home]);
  }

  /// Ratings held, counting those that have lapsed.
  [[nodiscard]] std::uint64_t size() const { return total_; }
  /// Likewise, and counting those that were withdrawn.
  [[nodiscard]] std::uint32_t size(Index user) const { return counts_.read(user); }
  [[nodiscard]] std::size_t bytes() const { return tables_.bytes() + times_.bytes(); }
  static constexpr std::size_t kBytesPerUser = sizeof(std::uint32_t);
  void transfer(Archive& archive);

 private:
  static constexpr std::uint32_t kSlots = 8;
  static constexpr std::uint32_t kGenerationMask = 0xfff;

  /// One cache line, filled from the front. A full one overflows into the next.
  struct Bucket {
    std::array<std::uint32_t, kSlots> keys;    // The item's index plus one.
    std::array<std::uint32_t, kSlots> values;  // The high bits of a float, then the generation.
    FRESHET_LAYOUT(Bucket, 0, 622364, keys, values)
  };
  /// Of a bucket's ratings: 48 bits of milliseconds since the year 1, which is also the time of one that has
  /// none.
  struct Times {
    std::array<std::uint32_t, kSlots> high;
    std::array<std::uint16_t, kSlots> low;
    FRESHET_LAYOUT(Times, 0, 472140, high, low)
  };
  struct Place {
    std::size_t bucket;
    std::uint32_t slot;
    bool found;
  };

  static std::uint32_t pack(double rating, std::uint32_t generation) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(rating)) + kGenerationMask / 2;
    return (bits & ~kGenerationMask) | (generation & kGenerationMask);
  }
  static float rating_in(std::uint32_t value) { return std::bit_cast<float>(value & ~kGenerationMask); }
  static bool is_withdrawn(std::uint32_t value) { return std::isnan(rating_in(value)); }
  static bool is_current(std::uint32_t value, std::uint32_t generation) {
    return ((value ^ generation) & kGenerationMask) == 0;
  }
  static std::size_t home_of(std::uint32_t key, std::size_t buckets) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    return (std::uint64_t{key * kGoldenRatio} * buckets) >> 32;
  }

  /// Where `key` is, or the bucket where it belongs, in a table that has a free slot.
  static Place locate(std::span<const Bucket> table, std::uint32_t key);
  std::span<Bucket> grow(Index user);

  Lists<Bucket> tables_;
  Lists<Times> times_;  // A user has none, or as many as buckets.
  Rows<std::uint32_t> counts_;
  std::uint64_t total_ = 0;
};

/// One user's ratings, for many quick lookups.
class Histories::History {
 public:
  History(std::span<const Bucket> table, const IdTable& items) : table_(table), items_(&items) {}

  /// Or `otherwise`, and NaN for one that was withdrawn.
  [[nodiscard]] float find(Index item, float otherwise) const {
    if (table_.empty()) return otherwise;
    const auto [bucket, slot, found] = locate(table_, item + 1);
    if (!found) return otherwise;
    const std::uint32_t value = table_[bucket].values[slot];
    return is_current(value, items_->generation(item)) ? rating_in(value) : otherwise;
  }
  [[nodiscard]] bool contains(Index item) const { return !std::isnan(find(item, NAN)); }

 private:
  std::span<const Bucket> table_;
  const IdTable* items_;
};

inline Histories::History Histories::of(Index user, const IdTable& items) const {
  return {user == kUnknown ? std::span<const Bucket>() : tables_.read(user), items};
}

inline Histories::Place Histories::locate(std::span<const Bucket> table, std::uint32_t key) {
  // A mask in place of branches lets the compiler compare a whole bucket at once.
  static constexpr std::array<std::uint32_t, kSlots> kBitOfSlot{1, 2, 4, 8, 16, 32, 64, 128};
  for (std::size_t bucket = home_of(key, table.size());;
       bucket = bucket + 1 == table.size() ? 0 : bucket + 1) {
    const auto& keys = table[bucket].keys;
    std::uint32_t matches = 0;
#pragma GCC unroll 1
    for (std::uint32_t slot = 0; slot < kSlots; ++slot)
      matches |= kBitOfSlot[slot] & -std::uint32_t{keys[slot] == key};
    if (matches != 0) return {bucket, static_cast<std::uint32_t>(std::countr_zero(matches)), true};
    if (keys.back() == 0) return {bucket, 0, false};
  }
}

}  // namespace freshet::catalogue
