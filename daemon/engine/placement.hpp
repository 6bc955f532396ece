#pragma once

#include "daemon/engine/shard_context.hpp"

/// Where a shard reads its input topics, and whether it still can.
namespace freshet::engine {

/// The partition count of each of the model's topics: 0 if it is missing.
std::map<std::string, int> count_partitions(const ShardContext& context, const ModelSpec& spec);

/// Gives a cursor to each of the shard's partitions that has none, and drops those of topics no longer read.
/// A topic never read before is begun at `from`. Throws Halt if going on would skip or repeat input.
void place_cursors(const ShardContext& context, const std::map<std::string, int>& partition_counts,
                   ReadFrom from, Progress& progress);

/// After lost input: moves each cursor that no longer fits to the start or the end of its partition.
void mend_cursors(const ShardContext& context, ReadFrom from, Progress& progress);

/// Tells one record from another at the same offset.
std::uint64_t fingerprint_of(const stream::Record& record);

/// Ends a message about lost input with the way to go on.
std::string lost_input_message(const ShardContext& context, std::string_view what);

}  // namespace freshet::engine
