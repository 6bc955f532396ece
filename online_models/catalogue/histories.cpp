#include "online_models/catalogue/histories.hpp"

#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet::catalogue {
namespace {

constexpr std::int64_t kYear1Ms = -62'135'596'800'000;
constexpr int kLowTimeBits = 16;

/// Small tables double. From 16 buckets they take three steps to do so, each a size that Lists holds with
/// no slack, and none so long that a rating costs over 12 bytes.
std::size_t buckets_after(std::size_t buckets) {
  if (buckets < 16) return std::max<std::size_t>(1, 2 * buckets);
  const std::size_t quarter = std::bit_floor(buckets) / 4;
  return buckets + (buckets == 6 * quarter ? 2 * quarter : quarter);
}

}  // namespace

std::span<Histories::Bucket> Histories::grow(Index user) {
  const std::vector<Bucket> old(tables_.read(user).begin(), tables_.read(user).end());
  const std::vector<Times> old_times(times_.read(user).begin(), times_.read(user).end());
  const auto table = tables_.resize(user, buckets_after(old.size()));
  const auto times = old_times.empty() ? std::span<Times>() : times_.resize(user, table.size());
  std::ranges::fill(table, Bucket{});
  std::ranges::fill(times, Times{});
  std::vector<std::uint8_t> used(table.size());
  for (std::size_t from = 0; from < old.size(); ++from) {
    for (std::uint32_t slot = 0; slot < kSlots && old[from].keys[slot] != 0; ++slot) {
      std::size_t bucket = home_of(old[from].keys[slot], table.size());
      while (used[bucket] == kSlots) bucket = bucket + 1 == table.size() ? 0 : bucket + 1;
      const std::uint8_t free_slot = used[bucket]++;
      table[bucket].keys[free_slot] = old[from].keys[slot];
      table[bucket].values[free_slot] = old[from].values[slot];
      if (times.empty()) continue;
      times[bucket].high[free_slot] = old_times[from].high[slot];
      times[bucket].low[free_slot] = old_times[from].low[slot];
    }
  }
  return table;
}

Histories::Entry Histories::entry(Index user, Index item, const IdTable& items) {
  auto table = tables_.read(user);
  if (10 * (std::size_t{counts_.read(user)} + 1) > 9 * table.size() * kSlots) table = grow(user);
  auto [bucket, slot, found] = locate(table, item + 1);
  if (!found) slot = kSlots - std::ranges::count(table[bucket].keys, 0U);
  Entry entry{user,  item,  items.generation(item), static_cast<std::uint32_t>(bucket * kSlots + slot),
              found, false, std::nullopt,           kYear1Ms};
  const std::uint32_t value = table[bucket].values[slot];
  if (!found || !is_current(value, entry.generation)) return entry;
  entry.was_withdrawn = is_withdrawn(value);
  if (!entry.was_withdrawn) entry.rating = rating_in(value);
  if (const auto times = times_.read(user); !times.empty())
    entry.ts_ms += std::int64_t{times[bucket].high[slot]} << kLowTimeBits | times[bucket].low[slot];
  return entry;
}

void Histories::set(const Entry& entry, double rating) {
  Bucket& bucket = tables_.write(entry.user)[entry.place / kSlots];
  std::uint32_t& value = bucket.values[entry.place % kSlots];
  if (entry.is_taken) {
    total_ -= is_withdrawn(value) ? 0 : 1;
  } else {
    bucket.keys[entry.place % kSlots] = entry.item + 1;
    ++counts_.write(entry.user);
  }
  value = pack(rating, entry.generation);
  total_ += is_withdrawn(value) ? 0 : 1;
}

void Histories::set(const Entry& entry, double rating, std::int64_t ts_ms) {
  constexpr std::int64_t kLatest = (std::int64_t{1} << 48) - 1;
  set(entry, rating);
  auto times = times_.write(entry.user);
  if (times.empty()) times = times_.resize(entry.user, tables_.size(entry.user));
  const std::int64_t since = std::clamp(ts_ms, kYear1Ms, kYear1Ms + kLatest) - kYear1Ms;
  times[entry.place / kSlots].high[entry.place % kSlots] = static_cast<std::uint32_t>(since >> kLowTimeBits);
  times[entry.place / kSlots].low[entry.place % kSlots] = static_cast<std::uint16_t>(since);
}

void Histories::clear(Index user) {
  total_ -= std::exchange(counts_.write(user), 0);
  for (const Bucket& bucket : tables_.read(user))
    total_ += std::ranges::count_if(bucket.values, is_withdrawn);
  tables_.clear(user);
  times_.clear(user);
}

void Histories::transfer(Archive& archive) {
  if (archive.section("histories", 2, {.oldest = 1}) > 1) archive(times_);
  archive(tables_, counts_, total_);
}

}  // namespace freshet::catalogue
