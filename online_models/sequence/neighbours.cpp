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

/// Items up to this many plays apart are companions.
constexpr std::size_t kReach = 16;

/// What such a pair counts for, by the plays between them: (1 + plays)^−0.7.
constexpr std::array<float, kReach> kNearness{1.00F, 0.62F, 0.46F, 0.38F, 0.32F, 0.29F, 0.26F, 0.23F,
                                              0.21F, 0.20F, 0.19F, 0.18F, 0.17F, 0.16F, 0.15F, 0.14F};

std::span<const ItemRef> within_reach(const Context& context) {
  return context.history().first(std::min<std::size_t>(context.length, kReach));
}

}  // namespace

Neighbours::Neighbours()
    : companions_({.most_buckets = 32, .most_total = 8000}),
      by_tag_({.most_buckets = 4, .most_total = 200}) {}

std::size_t Tally::size() const { return first_slot_with(serials, Serial{0}); }

float Tally::total() const { return SlotCounts(SlotCounts::Map(counts.data())).sum(); }

std::size_t Tally::find(ItemRef wanted) const { return first_slot_with(serials, wanted.serial); }

std::size_t Tally::add(ItemRef counted, float weight) {
  constexpr float kDecay = 0.998F;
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

void Neighbours::remove(Index item) {
  successors_.clear(row_of(item));
  nearest_.clear(row_of(item));
  companions_.clear(item);
}

void Neighbours::prefetch(const Context& context, ItemRef item) const {
  prefetch_object(successors(context));
  for (const ItemRef earlier : within_reach(context)) companions_.prefetch(earlier.index, item);
  const auto own = companions_.buckets(item.index);
  prefetch_bytes(own.data(), own.size_bytes());
  prefetch_object(successors_.read(row_of(item.index)));
  prefetch_object(nearest_.read(row_of(item.index)));
}

void Neighbours::learn_successor(const Context& context, ItemRef item, float weight) {
  Successors& after = successors_.write(row_after(context));
  const std::size_t slot = after.tally.add(item, weight);
  for (std::uint8_t& age : after.ages) age += age < UINT8_MAX ? 1 : 0;
  after.ages[slot] = 0;
  after.predecessors[slot] = context.session_length > 1 ? context.latest[1].serial : 0;
  after.listeners[slot] = context.listener;
}

void Neighbours::learn_companions(const Context& context, ItemRef item, float weight) {
  constexpr float kAcrossPause = 0.5F;
  const auto earlier = within_reach(context);
  for (std::size_t age = 0; age < earlier.size(); ++age) {
    if (earlier[age].serial == item.serial) continue;
    const float nearness = (age < context.session_length ? 1 : kAcrossPause) * kNearness[age] * weight;
    companions_.add(earlier[age].index, item, {.after = nearness, .before = 0});
    companions_.add(item.index, earlier[age], {.after = 0, .before = nearness});
  }
}

void Neighbours::learn_tags(ItemRef item, catalogue::Catalogue::Tags tags) {
  for (const auto membership : tags) by_tag_.add(membership.tag, item, {.after = 1, .before = 0});
}

void Neighbours::transfer(Archive& archive) {
  if (archive.section("sequence.neighbours", 2, {.oldest = 1}) == 1) return load_version_1(archive);
  archive(successors_, companions_, by_tag_, nearest_);
}

}  // namespace freshet::sequence
