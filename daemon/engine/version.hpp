#pragma once

#include <cstdint>

namespace freshet::engine {

/// Of snapshots and journal records, as docs/formats.md describes them.
constexpr std::uint32_t kFormat = 2;

/// Which code wrote a shard's state, or is running it.
struct Version {
  std::uint32_t format = kFormat;
  std::uint32_t revision = 0;  ///< Of the model's method.

  [[nodiscard]] bool can_read(Version written) const {
    return format >= written.format && revision >= written.revision;
  }
  bool operator==(const Version&) const = default;
};

}  // namespace freshet::engine
