#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <span>

#include "daemon/engine/options.hpp"

/// How much of a model an instance may hold, and the limit of a model that has no `max_memory`.
namespace freshet::engine {

/// The memory that an instance's shards share. Thread-safe.
struct MemoryPool {
  explicit MemoryPool(const ModelMemory& all) : memory(all) {}

  [[nodiscard]] std::uint64_t room_bytes() const {
    return last_resort ? memory.last_resort_bytes : memory.room_bytes;
  }

  const ModelMemory memory;
  std::atomic<bool> last_resort = false;  ///< No instance has more room.
  std::atomic<std::uint64_t> held_bytes = 0;
  std::atomic<std::uint64_t> shards = 0;
};

/// This instance has no room for a shard of this size.
struct TooLarge : std::exception {
  explicit TooLarge(std::uint64_t size) : bytes(size) {}
  std::uint64_t bytes;
};

/// One shard's part of a pool. It may always have an equal share, and beyond that what the others leave.
class Reservation {
 public:
  explicit Reservation(MemoryPool& pool) : pool_(pool) { ++pool_.shards; }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  [[nodiscard]] std::uint64_t available_bytes() const;
  /// For state that was stored, before or while it is loaded. Throws TooLarge. It allows a little more than
  /// `grow` does, so that a shard which outgrew its room can be loaded to be given a lower limit.
  void admit(std::uint64_t bytes);
  /// For state that is in use. Throws TooLarge.
  void grow(std::uint64_t bytes);
  void release() { set(0); }

 private:
  void set(std::uint64_t bytes);

  MemoryPool& pool_;
  std::uint64_t bytes_ = 0;
};

/// The limit for a model of `size` bytes that has no `max_memory`, among instances that would each give it
/// their share. It stays as it is if any would give that much, and never falls below `size`. So an instance
/// that joins changes nothing, and no machine shrinks what is stored.
std::uint64_t default_memory_limit(std::uint64_t limit, std::uint64_t size,
                                   std::span<const std::uint64_t> shares);

}  // namespace freshet::engine
