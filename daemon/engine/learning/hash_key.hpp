#pragma once

#include <cstdint>
#include <string_view>

namespace freshet::engine {

/// A hash or token as the key of a table or record. It views `hash`.
inline std::string_view bytes_of(const std::uint64_t& hash) {
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

}  // namespace freshet::engine
