#include "online_models/core/id_table.hpp"

namespace freshet {

/// Visits were not counted, so every id starts as a regular.
Migration IdTable::Entry::migration_from(std::uint32_t /*layout*/) {
  struct Entry0 {
    std::uint64_t stamp;
    std::uint32_t generation;
    std::uint8_t length;
    std::array<char, 19> text;
  };
  return Migration::of<Entry0>([](const Entry0& old) {
    constexpr std::uint64_t kVisits = 4;
    return Entry{old.stamp == 0 ? 0 : old.stamp << kVisitBits | kVisits, old.generation, old.length,
                 old.text};
  });
}

}  // namespace freshet
