#pragma once

#include <array>
#include <span>

#include "online_models/core/id_table.hpp"

namespace freshet {

/// Chooses the ids that a model drops at its memory limit.
///
/// Newcomers, which have been seen once, go first and oldest first, down to a sixteenth of all ids. So a
/// flood of one-off ids cannot push out the regulars. Of those, the one goes that has been idle longest for
/// its visits.
///
/// An evicted newcomer leaves a ghost. If it comes back while some regular has stayed idle, it becomes a
/// regular (as in Jiang and Zhang's LIRS, 2002). So new ids replace dead ones, but ids that take turns and do
/// not all fit do not keep replacing each other.
class Evictor {
 public:
  /// The same tables in the same order at every call. `now` is the stamp of the latest event.
  using Tables = std::span<IdTable* const>;
  struct Victim {
    IdTable* table;
    Index index;
  };

  /// Calls `drop(table, index)`, which must erase the id, until `model` is within its memory limit or has no
  /// id left. Returns how many went.
  template <class ConcreteModel, class Drop>
  std::uint64_t evict(const ConcreteModel& model, Tables tables, std::uint64_t now, Drop drop) {
    std::uint64_t evicted = 0;
    for (; model.memory_bytes() > model.memory_limit(); ++evicted) {
      const std::optional<Victim> victim = next(tables, now);
      if (!victim) break;
      leave_ghost(tables, *victim);
      drop(*victim->table, victim->index);
    }
    return evicted;
  }

  /// The id that would go next, if there is any.
  std::optional<Victim> next(Tables tables, std::uint64_t now);

  [[nodiscard]] std::size_t bytes() const { return ghosts_.size() * sizeof(Ghost); }
  void transfer(Archive& archive);

 private:
  struct Queued {
    std::uint64_t stamp;  // If the id's has changed since, it is passed over.
    Index index;
    std::uint32_t table;
    FRESHET_LAYOUT(Queued, 0, 174040, stamp, index, table)
  };
  struct Ghost {
    std::uint32_t tag;
    std::uint32_t stamp;  // Its low bits.
    FRESHET_LAYOUT(Ghost, 0, 635343, tag, stamp)
  };

  /// There must be an id of that standing.
  Victim first_in_line(Tables tables, bool newcomers, std::uint64_t now);
  static std::vector<Queued> line_up(Tables tables, bool newcomers, std::uint64_t now);
  void leave_ghost(Tables tables, Victim victim);
  /// The events since the id was last seen before it was evicted, if it has been.
  [[nodiscard]] std::optional<std::uint64_t> ghost_age(Victim victim, std::uint64_t now) const;

  std::vector<Queued> newcomers_;  // The next to go is last.
  std::vector<Queued> regulars_;
  Rows<Ghost> ghosts_;  // By hash: a later one may take an earlier one's place.
};

}  // namespace freshet
