#pragma once

#include <array>
#include <optional>

#include "online_models/core/id_table.hpp"

namespace freshet::ratings {

/// Each user's latest rating of each item: a hash table per user, at 8 bytes a rating and two thirds to
/// nine tenths full. A rating notes its item's generation, so it lapses when the item is evicted.
/// `items` is always the model's table.
class Histories {
 public:
  /// A rating as it is kept: to twelve significant bits, which is exact for halves up to 2,048.
  static float rounded(double rating) { return rating_in(pack(rating, 0)); }

  void add_user(Index user) { counts_.reach(user); }
  void clear(Index user);

  /// Notes a rating, and returns the one that it replaces.
  std::optional<float> record(Index user, Index item, double rating, const IdTable& items);
  [[nodiscard]] bool contains(Index user, Index item, const IdTable& items) const;

  /// Calls `visit(item, rating)` for each of the user's ratings.
  template <class Visit>
  void for_each(Index user, const IdTable& items, Visit visit) const {
    for (const Bucket& bucket : tables_.read(user)) {
      for (std::size_t slot = 0; slot < kSlots && bucket.keys[slot] != 0; ++slot) {
        const Index item = bucket.keys[slot] - 1;
        if (is_current(bucket.values[slot], items.generation(item)))
          visit(item, rating_in(bucket.values[slot]));
      }
    }
  }

  void prefetch_place(Index user) const {
    tables_.prefetch_place(user);
    prefetch_line(&counts_.read(user));
  }
  void prefetch(Index user, Index item) const {
    const auto table = tables_.read(user);
    prefetch_line(table.data() + home_of(item + 1, table.size()));
  }

  /// Ratings held, counting those that have lapsed.
  [[nodiscard]] std::uint64_t size() const { return total_; }
  [[nodiscard]] std::uint32_t size(Index user) const { return counts_.read(user); }
  [[nodiscard]] std::size_t bytes() const { return tables_.bytes(); }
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
  static bool is_current(std::uint32_t value, std::uint32_t generation) {
    return ((value ^ generation) & kGenerationMask) == 0;
  }
  static std::size_t home_of(std::uint32_t key, std::size_t buckets) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    return (std::uint64_t{key * kGoldenRatio} * buckets) >> 32;
  }

  /// Where `key` is or belongs, in a table that has a free slot.
  static Place locate(std::span<const Bucket> table, std::uint32_t key);
  std::span<Bucket> grow(Index user);

  Lists<Bucket> tables_;
  Rows<std::uint32_t> counts_;
  std::uint64_t total_ = 0;
};

}  // namespace freshet::ratings
