#include "online_models/sequence/count_table.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/prefetch.hpp"

namespace freshet::sequence {
namespace {

/// The slot of `key`, or else the lightest, with its weight. It has no branch, so that it is vectorised.
std::pair<std::size_t, int> slot_for(const CountTable::Bucket& bucket, CountTable::Key key) {
  constexpr int kSlots = CountTable::kSlots;
  int least = std::numeric_limits<int>::max();
  for (int slot = 0; slot < kSlots; ++slot) {
    const int weight = (1 + bucket.after[slot] + bucket.before[slot]) & -int{bucket.keys[slot] != key};
    least = std::min(least, weight * kSlots + slot);
  }
  return {least % kSlots, least / kSlots - 1};
}

/// A larger table must earn each bucket with more counts, so that only a few owners have one.
float total_to_outgrow(std::size_t buckets) {
  constexpr float kTotalPerBucket = 1.5F;
  return kTotalPerBucket * static_cast<float>(buckets * std::max<std::size_t>(1, buckets / 4));
}

}  // namespace

float CountTable::find(Index owner, ItemRef item) const {
  const auto table = buckets(owner);
  if (table.empty()) return 0;
  const Bucket& bucket = table[home_of(key_of(item), table.size())];
  const auto [slot, weight] = slot_for(bucket, key_of(item));
  return weight < 0 ? static_cast<float>(bucket.after[slot] + bucket.before[slot]) / kParts : 0;
}

float CountTable::highest(Index owner) const {
  int most = 0;
  for (const Bucket& bucket : buckets(owner)) {
    for (std::size_t slot = 0; slot < kSlots; ++slot)
      most = std::max(most, bucket.after[slot] + bucket.before[slot]);
  }
  return static_cast<float>(most) / kParts;
}

void CountTable::prefetch(Index owner, ItemRef item) const {
  const auto table = buckets(owner);
  prefetch_line(table.data() + home_of(key_of(item), table.size()));
}

/// Each bucket splits in two.
std::span<CountTable::Bucket> CountTable::grow(Index owner) {
  const std::size_t size = buckets_.size(owner);
  const auto table = buckets_.resize(owner, std::max<std::size_t>(2 * size, 1));
  for (std::size_t place = size; place-- > 0;) {
    const Bucket old = std::exchange(table[place], {});
    for (std::size_t from = 0; from < kSlots; ++from) {
      if (old.keys[from] == 0) continue;
      Bucket& bucket = table[home_of(old.keys[from], table.size())];
      const auto to = std::ranges::find(bucket.keys, Key{0}) - bucket.keys.begin();
      bucket.keys[to] = old.keys[from];
      bucket.after[to] = old.after[from];
      bucket.before[to] = old.before[from];
    }
  }
  return table;
}

void CountTable::add(Index owner, ItemRef item, Counts counts) {
  totals_.reach(owner);
  float& total = totals_.write(owner);
  total += counts.after + counts.before;
  auto table = buckets_.write(owner);
  if (table.empty()) table = grow(owner);
  if (total >= bounds_.most_total) {
    total /= 2;
    for (Bucket& bucket : table) {
      for (std::uint16_t& count : bucket.after) count /= 2;
      for (std::uint16_t& count : bucket.before) count /= 2;
    }
  }

  const Key key = key_of(item);
  Bucket* bucket = &table[home_of(key, table.size())];
  auto [slot, weight] = slot_for(*bucket, key);
  if (weight > 0 && table.size() < bounds_.most_buckets && total >= total_to_outgrow(table.size()))
      [[unlikely]] {
    table = grow(owner);
    bucket = &table[home_of(key, table.size())];
    std::tie(slot, weight) = slot_for(*bucket, key);
  }
  const auto after = static_cast<int>(std::lrint(counts.after * kParts));
  const auto before = static_cast<int>(std::lrint(counts.before * kParts));
  // A newcomer takes the lightest slot by chance, which grows with its weight (Ben Basat and others,
  // "Randomized Admission Policy for Efficient Top-k and Frequency Estimation", 2017).
  if (weight > 0) {
    Random luck(std::bit_cast<std::uint32_t>(total) + key);
    if (static_cast<int>(luck.below(weight + after + before)) >= 2 * (after + before)) return;
    bucket->after[slot] = bucket->before[slot] = 0;
  }
  constexpr int kMostCount = std::numeric_limits<std::uint16_t>::max();
  bucket->keys[slot] = key;
  bucket->after[slot] = static_cast<std::uint16_t>(std::min(bucket->after[slot] + after, kMostCount));
  bucket->before[slot] = static_cast<std::uint16_t>(std::min(bucket->before[slot] + before, kMostCount));
}

void CountTable::clear(Index owner) {
  buckets_.clear(owner);
  if (owner < totals_.size()) totals_.clear(owner);
}

void CountTable::transfer(Archive& archive) { archive(buckets_, totals_); }

}  // namespace freshet::sequence
