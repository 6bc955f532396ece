#pragma once

#include "daemon/engine/roles/shard_context.hpp"

/// Where a shard reads its input topics, and whether it still can.
namespace freshet::engine {

struct TopicFacts {
  int partitions = 0;  ///< 0 if it is missing.
  std::string id;

  bool operator==(const TopicFacts&) const = default;
};
using Survey = std::map<std::string, TopicFacts>;

Survey survey_topics(const ShardContext& context, const ModelSpec& spec);

/// Gives a cursor to each of the shard's partitions that has none, and drops those of topics no longer read.
/// A topic never read before is begun at `from`. Throws Halt if going on would skip or repeat input.
void place_cursors(const ShardContext& context, const Survey& survey, ReadFrom from, Progress& progress);

/// After lost input: moves each cursor that no longer fits to the start or the end of its partition.
void mend_cursors(const ShardContext& context, ReadFrom from, Progress& progress);

}  // namespace freshet::engine
