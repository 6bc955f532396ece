#include "online_models/sequence/support.hpp"

#include <bit>
#include <numeric>

namespace freshet::sequence {

void Support::add(const CountTable& table, Index owner, const Weights& weights, float least_share,
                  std::size_t spare) {
  // Added to the total, so that one sighting is not a large share.
  constexpr float kPriorTotal = 4;
  const auto buckets = table.buckets(owner);
  if (size_ + buckets.size() * CountTable::kSlots + spare > kMost) return;
  const float per_part = 1 / (CountTable::kParts * (table.total(owner) + kPriorTotal));
  const auto least_parts = static_cast<int>(least_share / per_part);
  for (const CountTable::Bucket& bucket : buckets) {
    std::array<float, CountTable::kSlots> after;
    std::array<float, CountTable::kSlots> before;
    std::uint32_t wanted = 0;
    for (std::size_t slot = 0; slot < CountTable::kSlots; ++slot) {
      after[slot] = std::sqrt(static_cast<float>(bucket.after[slot]) * per_part);
      before[slot] = std::sqrt(static_cast<float>(bucket.before[slot]) * per_part);
    }
    for (std::size_t slot = 0; slot < CountTable::kSlots; ++slot)
      wanted |= (1U << slot) & -std::uint32_t{bucket.after[slot] + bucket.before[slot] > least_parts};
    for (; wanted != 0; wanted &= wanted - 1) {
      const int slot = std::countr_zero(wanted);
      sums_[number_of(bucket.keys[slot])] += after[slot] * weights.after + before[slot] * weights.before;
    }
  }
}

/// A counting sort by the float's leading bits, with eight steps to a doubling.
std::span<const std::uint16_t> Support::in_order() {
  constexpr int kSteps = 128;
  constexpr int kDroppedBits = 20;
  constexpr int kHighest = std::bit_cast<int>(8.0F) >> kDroppedBits;
  std::array<std::uint8_t, kMost + 1> steps;
  std::array<std::uint16_t, kSteps + 1> starts{};
  for (std::size_t number = 1; number <= size_; ++number) {
    const int step = kHighest - (std::bit_cast<int>(std::max(sums_[number][overall], 0.0F)) >> kDroppedBits);
    steps[number] = static_cast<std::uint8_t>(std::clamp(step, 0, kSteps - 1));
    ++starts[steps[number] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t number = 1; number <= size_; ++number)
    order_[starts[steps[number]]++] = static_cast<std::uint16_t>(number);
  return std::span(order_).first(size_);
}

}  // namespace freshet::sequence
