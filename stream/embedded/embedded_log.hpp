#pragma once

#include <filesystem>

#include "stream/log.hpp"

namespace freshet::stream {

constexpr std::int64_t kEmbeddedRetainedBytes = std::int64_t{256} << 20;

/// A log in one SQLite file, for one process. A partition with the default retention keeps its newest
/// `retained_bytes`. Throws LogError.
std::unique_ptr<Log> open_embedded_log(const std::filesystem::path& path,
                                       std::int64_t retained_bytes = kEmbeddedRetainedBytes);

}  // namespace freshet::stream
