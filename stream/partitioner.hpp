#pragma once

#include <string_view>

namespace freshet::stream {

/// The partition that Kafka's Java producer picks for a key: murmur2(key) mod `partitions`.
int partition_of(std::string_view key, int partitions);

}  // namespace freshet::stream
