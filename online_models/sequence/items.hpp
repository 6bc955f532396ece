#pragma once

#include <array>
#include <optional>
#include <span>

#include "online_models/core/random.hpp"
#include "online_models/core/rows.hpp"

namespace freshet::sequence {

/// Tells apart the items, or the listeners, that have held one index. 0 is nobody.
using Serial = std::uint32_t;

constexpr Serial serial_after(Serial serial) { return serial + 1 == 0 ? 1 : serial + 1; }

/// A stored mention of an item. It goes stale when the item is removed, so removal need not find it.
struct ItemRef {
  Index index;
  Serial serial;
  FRESHET_LAYOUT(ItemRef, 0, 825143, index, serial)
};

/// Which items exist, and how popular each has been lately.
///
/// Recent plays lie in a reservoir, where each new one displaces a random old one. An item's popularity is
/// its count c in the reservoir plus one, so drawing in proportion to popularity takes constant time.
class Items {
 public:
  struct Facts {
    Serial serial;  ///< 0 while the index is free.
    std::uint32_t recent_plays;
    float log_popularity;       ///< ln(recent_plays + 1)
    std::uint32_t last_played;  ///< The low bits of `plays()` at the time.
    FRESHET_LAYOUT(Facts, 0, 140530, serial, recent_plays, log_popularity, last_played)
  };
  static constexpr std::size_t kChartLength = 64;

  [[nodiscard]] Index size() const { return size_; }
  /// One more than the highest index in use so far.
  [[nodiscard]] Index end() const { return facts_.size(); }
  [[nodiscard]] std::uint64_t plays() const { return plays_; }

  [[nodiscard]] bool live(Index item) const { return item < end() && facts(item).serial != 0; }
  [[nodiscard]] bool any_removed() const { return any_removed_; }
  [[nodiscard]] bool current(ItemRef item) const {
    return !any_removed_ || facts(item.index).serial == item.serial;
  }
  [[nodiscard]] const Facts& facts(Index item) const { return facts_.read(item); }
  [[nodiscard]] ItemRef ref(Index item) const { return {item, facts(item).serial}; }

  /// The sum of all items' popularity, but for removed items' plays that are still in the reservoir.
  [[nodiscard]] float total_popularity() const { return static_cast<float>(reservoir_.size()) + size_; }
  /// The most popular items, best first.
  [[nodiscard]] std::span<const ItemRef> chart() const { return std::span(chart_).first(chart_size_); }

  /// Fills the front of `drawn` with random items, by popularity or evenly, and returns how many.
  /// A draw that lands on a removed item is dropped.
  std::size_t draw(std::span<Index> drawn, bool by_popularity, Random& random) const;

  void add(Index item);
  void count_play(Index item, Random& random);
  void remove(Index item);

  [[nodiscard]] std::size_t bytes() const {
    return size_ * sizeof(Facts) + reservoir_.size() * sizeof(ItemRef);
  }
  void transfer(Archive& archive);

 private:
  /// The reservoir grows with the catalogue, so that counts stay as telling in a large one.
  static constexpr std::uint64_t kReservoirPlaysPerItem = 32;

  [[nodiscard]] Index reservoir_capacity() const;
  [[nodiscard]] std::size_t chart_place(Index item) const;
  void uncount(ItemRef item);
  void recount(Index item, int change);

  Rows<Facts> facts_;
  Rows<ItemRef> reservoir_;
  std::array<ItemRef, kChartLength> chart_{};
  std::uint32_t chart_size_ = 0;
  Index size_ = 0;
  Serial last_serial_ = 0;
  std::uint64_t plays_ = 0;
  bool any_removed_ = false;  // Until then no mention is stale, and checking one reads no table.
};

}  // namespace freshet::sequence
