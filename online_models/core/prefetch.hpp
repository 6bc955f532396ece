#pragma once

#include <cstddef>

namespace freshet {

/// Starts loading a cache line. Any address will do.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC otherwise finds that a function which only prefetches does nothing, and drops it.
}

/// Starts loading one cache line for every 64 of `size` bytes.
inline void prefetch_bytes(const void* first, std::size_t size) {
  constexpr std::size_t kCacheLineBytes = 64;
  for (std::size_t offset = 0; offset < size; offset += kCacheLineBytes) {
    prefetch_line(static_cast<const std::byte*>(first) + offset);
  }
}

template <class T>
void prefetch_object(const T& object) {
  prefetch_bytes(&object, sizeof object);
}

}  // namespace freshet
