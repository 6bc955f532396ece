#include "daemon/engine/learning/erasures.hpp"

#include "daemon/engine/learning/hash_key.hpp"

namespace freshet::engine {

const Erasures::Cover* Erasures::find(std::uint64_t key_hash) const {
  const auto index = hashes_.find(bytes_of(key_hash));
  return index ? &covers_.read(*index) : nullptr;
}

std::int64_t Erasures::end_of(Index index, std::uint64_t partition) const {
  const auto ends = ends_.read(index);
  const auto found = std::ranges::find(ends, partition, &PartitionEnd::partition);
  return found == ends.end() ? 0 : found->offset;
}

bool Erasures::look_up(const Arrival& arrival) const {
  const auto index = hashes_.find(bytes_of(hash_bytes(arrival.reading.key)));
  if (!index) return false;
  const Cover& cover = covers_.read(*index);
  if (arrival.source->role == Source::Role::inbox) return arrival.offset < cover.inbox_end;
  const bool stamped = arrival.record_ms != stream::kNoTimestamp;
  return (stamped ? arrival.record_ms : arrival.reading.ts_ms) <= cover.through_ms ||
         arrival.offset < end_of(*index, arrival.source->identity);
}

bool Erasures::is_later(const Erasure& erasure) const {
  const Cover* cover = find(erasure.key_hash);
  return cover == nullptr || erasure.time_ms > cover->through_ms || erasure.inbox_end > cover->inbox_end;
}

bool Erasures::is_new(const Erasure& erasure) const {
  const auto index = hashes_.find(bytes_of(erasure.key_hash));
  return !index || is_later(erasure) || std::ranges::any_of(erasure.ends, [&](const PartitionEnd& end) {
    return end.offset > end_of(*index, end.partition);
  });
}

void Erasures::add(const Erasure& erasure, std::int64_t now_ms) {
  const bool later = is_later(erasure);
  const Index number = count();
  times_ms_.reach(number);
  times_ms_.write(number) = std::min(now_ms, erasure.time_ms);
  latest_ms_ = now_ms;

  const Index index = hashes_.intern(bytes_of(erasure.key_hash), 1).index;
  covers_.reach(index);
  Cover& cover = covers_.write(index);
  if (later)
    cover = {std::max(cover.through_ms, erasure.time_ms), std::max(cover.inbox_end, erasure.inbox_end),
             now_ms, number};
  for (const PartitionEnd& end : erasure.ends) {
    const auto ends = ends_.write(index);
    if (const auto known = std::ranges::find(ends, end.partition, &PartitionEnd::partition);
        known != ends.end()) {
      known->offset = std::max(known->offset, end.offset);
    } else {
      ends_.push_back(index, end);
    }
  }
}

void Erasures::leave_inbox() {
  for (Index index = 0; index < covers_.size(); ++index) covers_.write(index).inbox_end = 0;
}

void Erasures::for_each(const std::function<void(std::uint64_t, const Cover&)>& visit) const {
  for (Index index = 0; index < covers_.size(); ++index) {
    std::uint64_t key_hash = 0;
    hashes_.name(index).copy(reinterpret_cast<char*>(&key_hash), sizeof key_hash);
    visit(key_hash, covers_.read(index));
  }
}

void Erasures::transfer(Archive& archive) {
  archive.section("erasures", 2);
  archive(hashes_, covers_, ends_, times_ms_, latest_ms_);
  Archive::require(covers_.size() == hashes_.end(), "the erasures' tables disagree in size");
}

}  // namespace freshet::engine
