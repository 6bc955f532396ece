#pragma once

#include "online_models/catalogue/catalogue.hpp"
#include "online_models/core/sparse_rows.hpp"
#include "online_models/sequence/context.hpp"
#include "online_models/sequence/count_table.hpp"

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

/// Short lists for each item and tag, and for the start symbol, from which candidates come at a fixed cost.
/// They may mention removed items: check each with Items::current.
class Neighbours {
 public:
  static constexpr std::size_t kNearest = 16;
  using Nearest = std::array<ItemRef, kNearest>;  ///< Ends at the first serial of 0.

  Neighbours();

  /// Of the context's last item, or of the start symbol.
  [[nodiscard]] const Successors& successors(const Context& context) const {
    return successors_.read(row_after(context));
  }
  /// Likewise, the items that the embedding scored highest when last asked.
  [[nodiscard]] const Nearest& nearest(const Context& context) const {
    return nearest_.read(row_after(context));
  }
  /// By item, those played shortly after and before it.
  [[nodiscard]] const CountTable& companions() const { return companions_; }
  /// By tag, those played lately.
  [[nodiscard]] const CountTable& by_tag() const { return by_tag_; }

  void remove(Index item);
  /// Starts loading what `learn` changes, and what ranking reads after it.
  void prefetch(const Context& context, ItemRef item) const;
  void learn_successor(const Context& context, ItemRef item, float weight);
  void learn_companions(const Context& context, ItemRef item, float weight);
  void learn_tags(ItemRef item, catalogue::Catalogue::Tags tags);
  void set_nearest(const Context& context, const Nearest& items) {
    nearest_.write(row_after(context)) = items;
  }

  [[nodiscard]] std::size_t bytes() const {
    return successors_.bytes() + nearest_.bytes() + companions_.bytes() + by_tag_.bytes();
  }
  void transfer(Archive& archive);

 private:
  static constexpr Index kStartRow = 0;

  static Index row_of(Index item) { return item + 1; }
  static Index row_after(const Context& context) {
    return context.at_start() ? kStartRow : row_of(context.latest[0].index);
  }
  /// In migrations/.
  void load_version_1(Archive& archive);

  SparseRows<Successors> successors_;
  CountTable companions_;
  CountTable by_tag_;
  SparseRows<Nearest> nearest_;
};

}  // namespace freshet::sequence
