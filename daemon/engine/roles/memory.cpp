#include "daemon/engine/roles/memory.hpp"

#include <algorithm>
#include <utility>

namespace freshet::engine {

Reservation::~Reservation() {
  release();
  --pool_.shards;
}

std::uint64_t Reservation::available_bytes() const {
  const std::uint64_t room = pool_.room_bytes();
  const std::uint64_t others = std::min(pool_.held_bytes - bytes_, room);
  return std::max(room / pool_.shards, room - others);
}

void Reservation::admit(std::uint64_t bytes) {
  constexpr std::uint64_t kTolerance = 16;
  if (bytes - bytes / kTolerance > available_bytes()) throw TooLarge(bytes);
  set(bytes);
}

void Reservation::grow(std::uint64_t bytes) {
  if (bytes > bytes_ && bytes > available_bytes()) throw TooLarge(bytes);
  set(bytes);
}

void Reservation::set(std::uint64_t bytes) {
  if (bytes != bytes_) pool_.held_bytes += bytes - std::exchange(bytes_, bytes);
}

std::uint64_t default_memory_limit(std::uint64_t limit, std::uint64_t size,
                                   std::span<const std::uint64_t> shares) {
  if (shares.empty()) return limit;
  const std::uint64_t most = std::ranges::max(shares);
  if (limit > most) return std::max(most, std::min(limit, size));
  // An instance that the model has outgrown already must not hold it back.
  std::uint64_t least = most;
  for (const std::uint64_t share : shares) {
    if (share >= size) least = std::min(least, share);
  }
  return std::max(limit, least);
}

}  // namespace freshet::engine
