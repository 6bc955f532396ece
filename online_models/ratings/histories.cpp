#include "online_models/ratings/histories.hpp"

#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet::ratings {
namespace {

/// Small tables double. From 16 buckets they take three steps to do so, each a size that Lists holds with
/// no slack, and none so long that a rating costs over 12 bytes.
std::size_t buckets_after(std::size_t buckets) {
  if (buckets < 16) return std::max<std::size_t>(1, 2 * buckets);
  const std::size_t quarter = std::bit_floor(buckets) / 4;
  return buckets + (buckets == 6 * quarter ? 2 * quarter : quarter);
}

}  // namespace

inline Histories::Place Histories::locate(std::span<const Bucket> table, std::uint32_t key) {
  // Sums in place of branches let the compiler compare a whole bucket at once.
  constexpr std::array<std::uint32_t, kSlots> kMatchAt{0x10, 0x20, 0x30, 0x40, 0x50, 0x60, 0x70, 0x80};
  for (std::size_t bucket = home_of(key, table.size());;
       bucket = bucket + 1 == table.size() ? 0 : bucket + 1) {
    std::uint32_t tally = 0;
    for (std::uint32_t slot = 0; slot < kSlots; ++slot) {
      const std::uint32_t stored = table[bucket].keys[slot];
      tally += (kMatchAt[slot] & -std::uint32_t{stored == key}) + std::uint32_t{stored != 0};
    }
    if (tally >= kMatchAt[0]) return {bucket, tally / kMatchAt[0] - 1, true};
    if (tally < kSlots) return {bucket, tally, false};
  }
}

std::span<Histories::Bucket> Histories::grow(Index user) {
  const auto current = tables_.read(user);
  const std::vector<Bucket> old(current.begin(), current.end());
  const auto table = tables_.resize(user, buckets_after(old.size()));
  std::ranges::fill(table, Bucket{});
  std::vector<std::uint8_t> used(table.size());
  for (const Bucket& from : old) {
    for (std::uint32_t slot = 0; slot < kSlots && from.keys[slot] != 0; ++slot) {
      std::size_t bucket = home_of(from.keys[slot], table.size());
      while (used[bucket] == kSlots) bucket = bucket + 1 == table.size() ? 0 : bucket + 1;
      const std::uint8_t free_slot = used[bucket]++;
      table[bucket].keys[free_slot] = from.keys[slot];
      table[bucket].values[free_slot] = from.values[slot];
    }
  }
  return table;
}

std::optional<float> Histories::record(Index user, Index item, double rating, const IdTable& items) {
  std::uint32_t& count = counts_.write(user);
  auto table = tables_.write(user);
  if (10 * (std::size_t{count} + 1) > 9 * table.size() * kSlots) table = grow(user);

  const std::uint32_t generation = items.generation(item);
  const auto [bucket, slot, found] = locate(table, item + 1);
  const std::uint32_t old = std::exchange(table[bucket].values[slot], pack(rating, generation));
  if (found) return is_current(old, generation) ? std::optional(rating_in(old)) : std::nullopt;
  table[bucket].keys[slot] = item + 1;
  ++count;
  ++total_;
  return std::nullopt;
}

bool Histories::contains(Index user, Index item, const IdTable& items) const {
  const auto table = tables_.read(user);
  if (table.empty()) return false;
  const auto [bucket, slot, found] = locate(table, item + 1);
  return found && is_current(table[bucket].values[slot], items.generation(item));
}

void Histories::clear(Index user) {
  total_ -= std::exchange(counts_.write(user), 0);
  tables_.clear(user);
}

void Histories::transfer(Archive& archive) {
  archive.section("histories", 1);
  archive(tables_, counts_, total_);
}

}  // namespace freshet::ratings
