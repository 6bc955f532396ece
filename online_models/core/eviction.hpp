#pragma once

#include <array>

#include "online_models/core/id_table.hpp"

namespace freshet {

/// Calls `drop(table, index)` for the least recently active id in `tables`, until `model` is within its
/// memory limit or has no id left. `drop` must erase the id. Of two that were active at once, the one in the
/// earlier table goes first. Returns how many went.
template <class ConcreteModel, std::size_t N, class Drop>
std::uint64_t evict_least_recent(const ConcreteModel& model, const std::array<IdTable*, N>& tables,
                                 Drop drop) {
  std::uint64_t evicted = 0;
  for (; model.memory_bytes() > model.memory_limit(); ++evicted) {
    IdTable* oldest_table = nullptr;
    IdTable::Activity oldest{};
    for (IdTable* table : tables) {
      if (table->size() == 0) continue;
      const IdTable::Activity activity = table->least_recent();
      if (oldest_table != nullptr && activity.stamp >= oldest.stamp) continue;
      oldest_table = table;
      oldest = activity;
    }
    if (oldest_table == nullptr) break;
    drop(*oldest_table, static_cast<Index>(oldest.index));
  }
  return evicted;
}

}  // namespace freshet
