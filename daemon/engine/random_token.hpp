#pragma once

#include <cstdint>
#include <random>

namespace freshet::engine {

/// A random number above 0, different in every process, and small enough for any JSON reader to keep exact.
inline std::uint64_t random_token() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t{1} << 53)(device);
}

}  // namespace freshet::engine
