#pragma once

#include "online_models/sequence/count_table.hpp"

namespace freshet::sequence {

/// Adds up what several owners' counts say for each item. About 85 kB, meant for the stack.
class Support {
 public:
  static constexpr std::size_t kMost = 2000;
  /// What is summed for an item.
  enum Lane : std::size_t {
    after_last,
    before_last,
    after_earlier,
    before_earlier,
    lasting,
    by_tag,
    disliked,
    overall,
  };
  /// What the square root of a share of the owner's total adds to each lane.
  struct Weights {
    Packet after = Packet::Zero();
    Packet before = Packet::Zero();
  };

  /// The number of no item, whose sums are nil.
  static constexpr std::uint16_t kNobody = 0;

  Support() { sums_[kNobody] = 0; }

  /// An item's number, from 1. There must be room for it.
  std::size_t number_of(CountTable::Key key) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    std::size_t cell = key * kGoldenRatio >> (32 - kTableBits);
    // Whether it is new cannot be foreseen, so only a collision branches. An empty cell looks like a match.
    keys_[0] = key;
    while (keys_[table_[cell]] != key) [[unlikely]]
      cell = (cell + 1) % table_.size();
    const std::size_t is_new = table_[cell] == 0 ? 1 : 0;
    sums_[size_ + 1] = 0;
    size_ += is_new;
    const std::size_t number = table_[cell] + is_new * size_;
    table_[cell] = static_cast<std::uint16_t>(number);
    keys_[number] = key;
    return number;
  }

  /// Does nothing unless it leaves room for `spare` more items.
  void add(const CountTable& table, Index owner, const Weights& weights, float least_share,
           std::size_t spare);

  [[nodiscard]] CountTable::Key key(std::size_t number) const { return keys_[number]; }
  [[nodiscard]] const Packet& sums(std::size_t number) const { return sums_[number]; }
  /// All numbers, roughly from the most supported to the least. Valid until the next call.
  std::span<const std::uint16_t> in_order();

 private:
  static constexpr int kTableBits = 12;

  std::size_t size_ = 0;
  std::array<std::uint16_t, 1U << kTableBits> table_{};
  std::array<CountTable::Key, kMost + 2> keys_;
  std::array<Packet, kMost + 2> sums_;
  std::array<std::uint16_t, kMost> order_;
};

}  // namespace freshet::sequence
