#include "online_models/core/id_table.hpp"

#include <functional>
#include <limits>
#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet {

[[gnu::noinline]] Index IdTable::add(std::string_view id, std::uint32_t tag, Index position,
                                     std::uint64_t stamp) {
  Index index = end();
  if (free_.size() > 0) {
    index = free_.read(free_.size() - 1);
    free_.resize(free_.size() - 1);
  }
  entries_.reach(index);
  Entry& entry = entries_.write(index);
  entry.activity = stamp << kVisitBits | 1;
  ++newcomers_;
  if (id.size() <= entry.text.size()) {
    entry.length = static_cast<std::uint8_t>(id.copy(entry.text.data(), id.size()));
  } else {
    entry.length = kSpilled;
    long_ids_.assign(index, id);
  }
  slots_.write(position) = {tag, index};
  if (std::uint64_t{size()} * 3 > std::uint64_t{slots_.size()} * 2) grow();
  return index;
}

std::optional<Index> IdTable::find_by_hash(std::uint64_t hash) const {
  for (Index position = home_of(tag_of(hash));; position = after(position)) {
    const Slot slot = slots_.read(position);
    if (slot.tag == 0) return std::nullopt;
    if (slot.tag == tag_of(hash) && hash_bytes(name(slot.index)) == hash) return slot.index;
  }
}

void IdTable::grow() {
  const Rows<Slot> old = std::exchange(slots_, Rows<Slot>());
  slots_.resize(2 * old.size());
  for (Index from = 0; from < old.size(); ++from) {
    const Slot slot = old.read(from);
    if (slot.tag == 0) continue;
    Index position = home_of(slot.tag);
    while (slots_.read(position).tag != 0) position = after(position);
    slots_.write(position) = slot;
  }
}

void IdTable::erase(Index index) {
  assert(live(index));
  const Index mask = slots_.size() - 1;
  Index hole = probe(name(index), tag_of(name(index)));
  // Close the hole with each later slot of the run that may lie there, so lookups need no tombstones.
  for (Index position = after(hole); slots_.read(position).tag != 0; position = after(position)) {
    const Slot slot = slots_.read(position);
    if (((position - home_of(slot.tag)) & mask) >= ((position - hole) & mask)) {
      slots_.write(std::exchange(hole, position)) = slot;
    }
  }
  slots_.clear(hole);
  long_ids_.clear(index);
  newcomers_ -= is_newcomer(index) ? 1 : 0;
  entries_.write(index) = {.activity = 0, .generation = generation(index) + 1, .length = 0, .text = {}};
  free_.resize(free_.size() + 1);
  free_.write(free_.size() - 1) = index;
}

IdTable::Activity IdTable::least_recent() {
  assert(size() > 0);
  for (;; eviction_queue_.pop_back()) {
    if (eviction_queue_.empty()) queue_least_recent();
    const Activity oldest = eviction_queue_.back();
    if (stamp(static_cast<Index>(oldest.index)) == oldest.stamp) return oldest;
  }
}

/// Queues about the oldest 1/32 in one scan, which spares every event the upkeep of a linked list.
void IdTable::queue_least_recent() {
  constexpr Index kSamples = 1024;
  constexpr std::size_t kShare = 32;
  std::vector<std::uint64_t> sample;
  for (Index index = 0; index < end(); index += end() / kSamples + 1) {
    if (live(index)) sample.push_back(stamp(index));
  }
  std::ranges::sort(sample);
  const auto limit =
      sample.empty() ? std::numeric_limits<std::uint64_t>::max() : sample[sample.size() / kShare];
  for (Index index = 0; index < end(); ++index) {
    if (live(index) && stamp(index) <= limit) eviction_queue_.push_back({stamp(index), index});
  }
  std::ranges::sort(eviction_queue_, std::greater());
}

void IdTable::transfer(Archive& archive) {
  archive(slots_, entries_, long_ids_, free_, eviction_queue_);
  Archive::require(std::has_single_bit(slots_.size()) && free_.size() <= end() && size() < slots_.size(),
                   "an id table's sizes disagree");
  if (!archive.loading()) return;
  newcomers_ = 0;
  for (Index index = 0; index < end(); ++index) newcomers_ += is_newcomer(index) ? 1 : 0;
}

}  // namespace freshet
