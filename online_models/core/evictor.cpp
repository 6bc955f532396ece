#include "online_models/core/evictor.hpp"

#include <cmath>

#include "online_models/core/archive.hpp"
#include "online_models/core/random.hpp"

namespace freshet {
namespace {

std::uint64_t count_ids(Evictor::Tables tables) {
  std::uint64_t count = 0;
  for (const IdTable* table : tables) count += table->size();
  return count;
}

/// A ghost lies in one of this many places. By chance, or two ids that share a place would never outlast each
/// other.
constexpr Index kGhostPlaces = 4;

std::uint32_t ghost_tag(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32) | 1U; }

}  // namespace

std::optional<Evictor::Victim> Evictor::next(Tables tables, std::uint64_t now) {
  constexpr std::uint64_t kNewcomersShare = 16;
  constexpr std::uint64_t kLeastNewcomers = 16;
  const std::uint64_t ids = count_ids(tables);
  if (ids == 0) return std::nullopt;
  const std::uint64_t allowed = std::max(ids / kNewcomersShare, kLeastNewcomers);
  std::uint64_t newcomers = 0;
  for (const IdTable* table : tables) newcomers += table->newcomers();

  for (; newcomers > allowed || newcomers == ids; --newcomers) {
    const Victim victim = first_in_line(tables, true, now);
    const auto age = ghost_age(victim, now);
    if (!age) return victim;
    // With plenty of newcomers left, it takes the place of one of those.
    if (2 * newcomers <= 3 * allowed) {
      if (newcomers == ids) return victim;
      const Victim rival = first_in_line(tables, false, now);
      if (now - rival.table->stamp(rival.index) <= *age) return victim;
    }
    victim.table->count_visit(victim.index);
  }
  return first_in_line(tables, false, now);
}

Evictor::Victim Evictor::first_in_line(Tables tables, bool newcomers, std::uint64_t now) {
  for (std::vector<Queued>& line = newcomers ? newcomers_ : regulars_;; line.pop_back()) {
    if (line.empty()) line = line_up(tables, newcomers, now);
    const auto [stamp, index, number] = line.back();
    IdTable& table = *tables[number];
    if (table.stamp(index) == stamp && table.is_newcomer(index) == newcomers) return {&table, index};
  }
}

/// Queues about 1/32 of all ids in one scan, which spares every event the upkeep of a linked list.
std::vector<Evictor::Queued> Evictor::line_up(Tables tables, bool newcomers, std::uint64_t now) {
  constexpr std::uint64_t kSamples = 1024;
  constexpr std::uint64_t kShare = 32;
  const auto staleness = [&](const Queued& id) {
    return static_cast<double>(now - id.stamp) /
           std::sqrt(static_cast<double>(tables[id.table]->visits(id.index)));
  };
  const auto gather = [&](std::uint64_t stride, double least) {
    std::vector<Queued> found;
    for (std::uint32_t number = 0; number < tables.size(); ++number) {
      const IdTable& table = *tables[number];
      for (std::uint64_t at = 0; at < table.end(); at += stride) {
        const auto index = static_cast<Index>(at);
        const Queued id{table.stamp(index), index, number};
        if (id.stamp != 0 && table.is_newcomer(index) == newcomers && staleness(id) >= least)
          found.push_back(id);
      }
    }
    // Of two that are equally stale, the one in the earlier table goes first.
    std::ranges::sort(found, {},
                      [&](const Queued& id) { return std::tuple(staleness(id), ~id.table, id.index); });
    return found;
  };
  const std::uint64_t ids = count_ids(tables);
  const std::uint64_t stride = ids / kSamples + 1;
  const std::vector<Queued> sample = gather(stride, 0);
  const std::uint64_t wanted = ids / stride / kShare + 1;
  return gather(1, sample.size() < wanted ? 0 : staleness(sample[sample.size() - wanted]));
}

void Evictor::leave_ghost(Tables tables, Victim victim) {
  if (!victim.table->is_newcomer(victim.index)) return;
  if (const std::uint64_t ids = count_ids(tables); ghosts_.size() < ids || ghosts_.size() > 8 * ids) {
    ghosts_ = Rows<Ghost>();
    ghosts_.resize(static_cast<Index>(2 * ids));
  }
  const std::uint64_t hash = hash_bytes(victim.table->name(victim.index));
  const std::uint64_t stamp = victim.table->stamp(victim.index);
  const Index place = static_cast<Index>(hash) + Random(stamp).below(kGhostPlaces);
  ghosts_.write(place % ghosts_.size()) = {ghost_tag(hash), static_cast<std::uint32_t>(stamp)};
}

std::optional<std::uint64_t> Evictor::ghost_age(Victim victim, std::uint64_t now) const {
  if (ghosts_.size() == 0) return std::nullopt;
  const std::uint64_t hash = hash_bytes(victim.table->name(victim.index));
  std::optional<std::uint64_t> least;
  for (Index place = 0; place < kGhostPlaces; ++place) {
    const Ghost ghost = ghosts_.read((static_cast<Index>(hash) + place) % ghosts_.size());
    const std::uint32_t age = static_cast<std::uint32_t>(now) - ghost.stamp;
    if (ghost.tag == ghost_tag(hash) && age < least.value_or(UINT64_MAX)) least = age;
  }
  return least;
}

void Evictor::transfer(Archive& archive) {
  archive.section("evictor", 1);
  archive(newcomers_, regulars_, ghosts_);
}

}  // namespace freshet
