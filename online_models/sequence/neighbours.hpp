#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/sequence/context.hpp"

namespace freshet::sequence {

/// Decaying counts of the items seen most often, lately, in some role. Slots fill from the front.
struct Tally {
  static constexpr std::size_t kSlots = 32;

  [[nodiscard]] ItemRef item(std::size_t slot) const { return {indices[slot], serials[slot]}; }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] float total() const;
  /// The slot of an item, or kSlots.
  [[nodiscard]] std::size_t find(ItemRef wanted) const;
  /// Decays all counts and adds to one, in place of the lowest if need be. Returns its slot.
  std::size_t add(ItemRef counted, float weight);

  std::array<Serial, kSlots> serials;
  std::array<Index, kSlots> indices;
  std::array<float, kSlots> counts;

  FRESHET_LAYOUT(Tally, 0, 861212, serials, indices, counts)
};

/// What came straight after an item, and the circumstances of the last time that each did.
struct Successors {
  Tally tally;
  std::array<Serial, Tally::kSlots> predecessors;  ///< The item before both.
  std::array<Serial, Tally::kSlots> listeners;
  std::array<std::uint8_t, Tally::kSlots> ages;  ///< Transitions from the item since then, up to 255.
  FRESHET_LAYOUT(Successors, 0, 472163, tally, predecessors, listeners, ages)
};

/// Three short lists for each item and for the start symbol, from which candidates come at a fixed cost.
/// They may mention removed items: check each with Items::current.
class Neighbours {
 public:
  static constexpr std::size_t kNearest = 16;
  using Nearest = std::array<ItemRef, kNearest>;  ///< Ends at the first serial of 0.

  Neighbours() { clear_row(kStartRow); }

  /// Of the context's last item, or of the start symbol.
  [[nodiscard]] const Successors& successors(const Context& context) const {
    return successors_.read(row_after(context));
  }
  /// Likewise, the items that the embedding scored highest when last asked.
  [[nodiscard]] const Nearest& nearest(const Context& context) const {
    return nearest_.read(row_after(context));
  }
  /// The items played shortly before or after `item`.
  [[nodiscard]] const Tally& companions(Index item) const { return companions_.read(row_of(item)); }

  void add(Index item) { clear_row(row_of(item)); }
  /// Starts loading what `learn` changes, and what ranking reads after it.
  void prefetch(const Context& context, Index item) const;
  void learn(const Context& context, ItemRef item);
  void set_nearest(const Context& context, const Nearest& items) {
    nearest_.write(row_after(context)) = items;
  }

  static constexpr std::size_t kBytesPerItem = sizeof(Successors) + sizeof(Tally) + sizeof(Nearest);
  void transfer(Archive& archive);

 private:
  static constexpr Index kStartRow = 0;
  /// Items up to this many plays apart are companions, with a weight of one over their distance.
  static constexpr std::size_t kCompanionReach = 8;

  static Index row_of(Index item) { return item + 1; }
  static Index row_after(const Context& context) {
    return context.at_start() ? kStartRow : row_of(context.latest[0].index);
  }
  static std::span<const ItemRef> within_reach(const Context& context) {
    return context.history().first(std::min<std::size_t>(context.length, kCompanionReach));
  }
  void clear_row(Index row);

  Rows<Successors> successors_;
  Rows<Tally> companions_;
  Rows<Nearest> nearest_;
};

}  // namespace freshet::sequence
