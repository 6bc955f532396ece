#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "online_models/core/hash.hpp"
#include "online_models/core/lists.hpp"

namespace freshet {

/// Maps ids to dense indices, and knows when and how often each was active.
/// An index stays with its id until that is erased, and is then given to a later id.
class IdTable {
 public:
  struct Interned {
    Index index;
    bool added;
  };
  struct Activity {
    std::uint64_t stamp;
    std::uint64_t index;
    auto operator<=>(const Activity&) const = default;
    FRESHET_LAYOUT(Activity, 0, 871141, stamp, index)
  };

  IdTable() { slots_.resize(kFirstSlots); }

  [[nodiscard, gnu::flatten]] std::optional<Index> find(std::string_view id) const {
    const Slot slot = slots_.read(probe(id, tag_of(id)));
    return slot.tag == 0 ? std::nullopt : std::optional(slot.index);
  }

  /// Finds the id whose `hash_bytes` this is.
  [[nodiscard]] std::optional<Index> find_by_hash(std::uint64_t hash) const;

  /// Finds or adds `id`, and marks it active at `stamp`: a count of events, above 0, that never falls.
  [[gnu::flatten]] Interned intern(std::string_view id, std::uint64_t stamp) {
    assert(stamp > 0);
    const std::uint32_t tag = tag_of(id);
    const Index position = probe(id, tag);
    const Slot slot = slots_.read(position);
    if (slot.tag == 0) return {add(id, tag, position, stamp), true};
    std::uint64_t& activity = entries_.write(slot.index).activity;
    activity = stamp << kVisitBits | one_more(activity & kMostVisits);
    return {slot.index, false};
  }
  /// The two halves of what `intern` does for a known id.
  void touch(Index index, std::uint64_t stamp) {
    std::uint64_t& activity = entries_.write(index).activity;
    activity = stamp << kVisitBits | (activity & kMostVisits);
  }
  void count_visit(Index index) {
    std::uint64_t& activity = entries_.write(index).activity;
    activity = (activity & ~kMostVisits) | one_more(activity & kMostVisits);
  }

  /// Starts loading what a lookup of `id` reads first. Returns a hint for `guess`.
  [[gnu::flatten]] std::uint32_t prefetch(std::string_view id) const {
    const std::uint32_t tag = tag_of(id);
    prefetch_line(&slots_.read(home_of(tag)));
    return tag;
  }
  /// A little later, starts loading the rest of the lookup. Returns what it will almost surely find.
  [[nodiscard]] Index guess(std::uint32_t hint, Index if_absent) const {
    for (Index position = home_of(hint);; position = after(position)) {
      const Slot slot = slots_.read(position);
      if (slot.tag == 0) return if_absent;
      if (slot.tag != hint) continue;
      prefetch_line(&entries_.read(slot.index));
      return slot.index;
    }
  }

  /// Leaves no byte of the id behind.
  void erase(Index index);

  /// Valid until the table next changes.
  [[nodiscard]] std::string_view name(Index index) const {
    const Entry& entry = entries_.read(index);
    if (entry.length != kSpilled) return {entry.text.data(), entry.length};
    const auto text = long_ids_.read(index);
    return {text.data(), text.size()};
  }

  /// Calls `visit(id)` for each id, which must not change the table.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index index = 0; index < end(); ++index) {
      if (live(index)) visit(name(index));
    }
  }

  [[nodiscard]] bool live(Index index) const { return index < end() && stamp(index) != 0; }
  [[nodiscard]] std::uint64_t stamp(Index index) const { return entries_.read(index).activity >> kVisitBits; }
  /// Up to 255.
  [[nodiscard]] std::uint64_t visits(Index index) const {
    return entries_.read(index).activity & kMostVisits;
  }
  [[nodiscard]] bool is_newcomer(Index index) const { return visits(index) == 1; }
  [[nodiscard]] Index newcomers() const { return newcomers_; }
  /// How often this index has been erased: a stored (index, generation) is stale once they differ.
  [[nodiscard]] std::uint32_t generation(Index index) const { return entries_.read(index).generation; }

  [[nodiscard]] Index size() const { return end() - free_.size(); }
  /// One more than the highest index ever given out.
  [[nodiscard]] Index end() const { return entries_.size(); }
  /// Memory held for the live ids.
  [[nodiscard]] std::size_t bytes() const {
    return size() * (sizeof(Entry) + 2 * sizeof(Slot)) + long_ids_.bytes();
  }

  /// The live id with the lowest stamp, in amortised constant time. The table must not be empty.
  Activity least_recent();

  void transfer(Archive& archive);

 private:
  static constexpr Index kFirstSlots = 16;
  static constexpr std::uint8_t kSpilled = 255;
  static constexpr int kVisitBits = 8;
  static constexpr std::uint64_t kMostVisits = (1U << kVisitBits) - 1;

  struct Slot {
    std::uint32_t tag;  // 0 when empty.
    Index index;
    FRESHET_LAYOUT(Slot, 0, 438774, tag, index)
  };
  struct Entry {
    std::uint64_t activity;  // The stamp, and below it the visits. 0 when free.
    std::uint32_t generation;
    std::uint8_t length;
    std::array<char, 19> text;

    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Entry, 1, 577175, activity, generation, length, text)
  };

  static std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash) | 1U; }
  static std::uint32_t tag_of(std::string_view id) { return tag_of(hash_bytes(id)); }
  /// The tag's high bits, so that growing moves slots in order and reads no id.
  [[nodiscard]] Index home_of(std::uint32_t tag) const {
    return static_cast<Index>((std::uint64_t{tag} * slots_.size()) >> 32);
  }
  [[nodiscard]] Index after(Index position) const { return (position + 1) & (slots_.size() - 1); }

  /// A call to memcmp would read 32 bytes, and so often wait for a cache line that is not needed.
  static bool same(std::string_view a, std::string_view b) {
    const std::size_t size = a.size();
    if (size != b.size() || size > 16 || size == 0) return a == b;
    const auto same_ends = [&]<std::size_t N>() {
      return std::memcmp(a.data(), b.data(), N) == 0 && std::memcmp(&a[size - N], &b[size - N], N) == 0;
    };
    if (size >= 8) return same_ends.operator()<8>();
    if (size >= 4) return same_ends.operator()<4>();
    return a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1];
  }

  /// The slot that holds `id`, or the empty one where it belongs.
  [[nodiscard]] Index probe(std::string_view id, std::uint32_t tag) const {
    for (Index position = home_of(tag);; position = after(position)) {
      const Slot slot = slots_.read(position);
      if (slot.tag == 0 || (slot.tag == tag && same(name(slot.index), id))) return position;
    }
  }

  std::uint64_t one_more(std::uint64_t visits) {
    newcomers_ -= visits == 1 ? 1 : 0;
    return std::min(visits + 1, kMostVisits);
  }

  Index add(std::string_view id, std::uint32_t tag, Index position, std::uint64_t stamp);
  void grow();
  void queue_least_recent();

  Rows<Slot> slots_;
  Rows<Entry> entries_;
  Lists<char> long_ids_;
  Rows<Index> free_;
  Index newcomers_ = 0;
  std::vector<Activity> eviction_queue_;  // Oldest last. An entry whose stamp has changed is passed over.
};

}  // namespace freshet
