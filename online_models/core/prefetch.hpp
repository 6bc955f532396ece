#pragma once

namespace freshet {

/// Starts loading a cache line. Any address will do.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC otherwise finds that a function which only prefetches does nothing, and drops it.
}

}  // namespace freshet
