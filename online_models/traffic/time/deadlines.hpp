#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/core/rows.hpp"

namespace freshet::traffic {

/// At most one deadline for each index: a binary heap that knows where each entry lies.
class Deadlines {
 public:
  static constexpr std::size_t kBytesPerIndex = 20;

  [[nodiscard]] bool due(std::int64_t now_ms) const {
    return heap_.size() > 0 && heap_.read(0).at_ms <= now_ms;
  }
  /// There must be one.
  [[nodiscard]] Index earliest() const { return static_cast<Index>(heap_.read(0).index); }

  [[nodiscard]] bool is_by(Index index, std::int64_t at_ms) const {
    return index < places_.size() && places_.read(index) != kAbsent &&
           heap_.read(places_.read(index) - 1).at_ms <= at_ms;
  }

  /// Sets the deadline, unless it has an earlier one.
  void bring_forward(Index index, std::int64_t at_ms) {
    places_.reach(index);
    if (places_.read(index) == kAbsent) {
      heap_.resize(heap_.size() + 1);
      settle(heap_.size() - 1, {at_ms, index});
    } else if (const Index place = places_.read(index) - 1; at_ms < heap_.read(place).at_ms) {
      settle(place, {at_ms, index});
    }
  }

  void cancel(Index index) {
    if (index >= places_.size() || places_.read(index) == kAbsent) return;
    const Index hole = places_.read(index) - 1;
    places_.write(index) = kAbsent;
    const Entry last = heap_.read(heap_.size() - 1);
    heap_.resize(heap_.size() - 1);
    if (hole < heap_.size()) settle(hole, last);
  }

  void transfer(Archive& archive) {
    archive(heap_, places_);
    if (!archive.loading()) return;
    Index placed = 0;
    for (Index index = 0; index < places_.size(); ++index) {
      const Index place = places_.read(index);
      if (place == kAbsent) continue;
      Archive::require(place <= heap_.size() && heap_.read(place - 1).index == index,
                       "a deadline is out of place");
      ++placed;
    }
    Archive::require(placed == heap_.size(), "a deadline has no place");
  }

 private:
  static constexpr Index kAbsent = 0;

  struct Entry {
    std::int64_t at_ms;
    std::uint64_t index;
    auto operator<=>(const Entry&) const = default;
    FRESHET_LAYOUT(Entry, 0, 546117, at_ms, index)
  };

  void put(Index place, Entry entry) {
    heap_.write(place) = entry;
    places_.write(static_cast<Index>(entry.index)) = place + 1;
  }

  /// Moves a hole up or down to where `entry` belongs.
  void settle(Index hole, Entry entry) {
    for (; hole > 0 && entry < heap_.read((hole - 1) / 2); hole = (hole - 1) / 2) {
      put(hole, heap_.read((hole - 1) / 2));
    }
    for (Index child = 2 * hole + 1; child < heap_.size(); hole = child, child = 2 * hole + 1) {
      if (child + 1 < heap_.size() && heap_.read(child + 1) < heap_.read(child)) ++child;
      if (entry < heap_.read(child)) break;
      put(hole, heap_.read(child));
    }
    put(hole, entry);
  }

  Rows<Entry> heap_;
  Rows<Index> places_;  // One more than the place in the heap.
};

}  // namespace freshet::traffic
