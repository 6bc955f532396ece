#include "online_models/sequence/neighbours.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/prefetch.hpp"
#include "online_models/core/simd.hpp"

namespace freshet::sequence {
namespace {

using SlotCounts = Eigen::Array<float, Tally::kSlots, 1>;

/// The first slot that holds `wanted`, or kSlots. It has no branch, so that it is vectorised.
template <class T>
std::size_t first_slot_with(const std::array<T, Tally::kSlots>& values, T wanted) {
  int from_end = 0;
  for (int slot = 0; slot < int{Tally::kSlots}; ++slot)
    from_end = std::max(from_end, -int{values[slot] == wanted} & (int{Tally::kSlots} - slot));
  return Tally::kSlots - from_end;
}

}  // namespace

std::size_t Tally::size() const { return first_slot_with(serials, Serial{0}); }

float Tally::total() const { return SlotCounts(SlotCounts::Map(counts.data())).sum(); }

std::size_t Tally::find(ItemRef wanted) const { return first_slot_with(serials, wanted.serial); }

std::size_t Tally::add(ItemRef counted, float weight) {
  constexpr float kDecay = 0.99F;
  // Counts settle far above the denormals. Empty slots all have the same count, and the lowest.
  constexpr float kTrickle = 1e-12F;
  const SlotCounts decayed = SlotCounts::Map(counts.data()) * kDecay + kTrickle;
  SlotCounts::Map(counts.data()) = decayed;
  std::size_t slot = find(counted);
  if (slot == kSlots) {
    slot = size();
    if (slot == kSlots) slot = first_slot_with(counts, decayed.minCoeff());
    serials[slot] = counted.serial;
    indices[slot] = counted.index;
    counts[slot] = 0;
  }
  counts[slot] += weight;
  return slot;
}

void Neighbours::clear_row(Index row) {
  const auto clear = [row](auto& table) {
    table.reach(row);
    table.clear(row);
  };
  clear(successors_);
  clear(companions_);
  clear(nearest_);
}

void Neighbours::prefetch(const Context& context, Index item) const {
  prefetch_object(successors(context));
  for (const ItemRef earlier : within_reach(context)) prefetch_object(companions(earlier.index));
  prefetch_object(companions(item));
  prefetch_object(successors_.read(row_of(item)));
  prefetch_object(nearest_.read(row_of(item)));
}

void Neighbours::learn(const Context& context, ItemRef item) {
  Successors& after = successors_.write(row_after(context));
  const std::size_t slot = after.tally.add(item, 1);
  for (std::uint8_t& age : after.ages) age += age < UINT8_MAX ? 1 : 0;
  after.ages[slot] = 0;
  after.predecessors[slot] = context.latest[1].serial;
  after.listeners[slot] = context.listener;

  float distance = 0;
  for (const ItemRef earlier : within_reach(context)) {
    ++distance;
    if (earlier.serial == item.serial) continue;
    companions_.write(row_of(earlier.index)).add(item, 1 / distance);
    companions_.write(row_of(item.index)).add(earlier, 1 / distance);
  }
}

void Neighbours::transfer(Archive& archive) {
  archive.section("sequence.neighbours", 1);
  archive(successors_, companions_, nearest_);
}

}  // namespace freshet::sequence
