#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace freshet::stream {

struct Header {
  std::string_view name;
  std::string_view value;
};

constexpr std::int64_t kNoTimestamp = -1;

/// A view of one record of a log.
struct Record {
  std::string_view key{};
  std::string_view value{};  ///< Empty for a tombstone.
  std::int64_t offset = 0;
  std::int64_t timestamp_ms = kNoTimestamp;
  std::span<const Header> headers{};
};

}  // namespace freshet::stream
