#pragma once

#include "daemon/engine/learning/progress.hpp"
#include "daemon/engine/options.hpp"
#include "daemon/engine/shard_id.hpp"
#include "daemon/engine/spec/model_spec.hpp"

namespace freshet::engine {

struct TopicMetadata {
  int partitions = 0;  ///< 0 if it is missing.
  std::string id;

  bool operator==(const TopicMetadata&) const = default;
};
using MetadataByTopic = std::map<std::string, TopicMetadata>;

/// Finds where a shard is to read its inputs, and whether it still can. Throws LogError.
class CursorPlacement {
 public:
  /// `shards` is the number that the state is made for, which is less than the shard's count before a split.
  CursorPlacement(stream::Log& log, const Options& options, const ShardId& shard, const ModelSpec& spec,
                  int shards);

  /// Of the model's input topics, its inbox and the topics that every shard reads.
  [[nodiscard]] MetadataByTopic look_up() const;

  /// Places the cursors of the topics that Freshet writes, and makes those that are missing. Returns whether
  /// the inbox is a new one.
  bool place_own(MetadataByTopic& metadata, Cursors& cursors) const;
  /// Gives a cursor to each of the shard's input partitions that has none. A topic never read before is begun
  /// at `from`. Throws Halt, having changed nothing, if going on would skip or repeat input.
  void place_topics(const MetadataByTopic& metadata, ReadFrom from, Cursors& cursors) const;
  /// After lost input: moves each cursor that no longer fits to the start or the end of its partition.
  void mend(ReadFrom from, Cursors& cursors) const;

  [[nodiscard]] const std::vector<std::string>& input_topics() const { return input_topics_; }

 private:
  [[nodiscard]] TopicMetadata look_up(const std::string& topic) const;
  bool place_inbox(const std::string& id, Cursors& cursors) const;
  void place_topic(const std::string& topic, const TopicMetadata& metadata, ReadFrom from,
                   Cursors& cursors) const;
  [[noreturn]] void halt_for_loss(const std::string& what) const;

  stream::Log& log_;
  const ShardId& shard_;
  int shards_;
  std::vector<std::string> input_topics_;
  std::vector<std::string> broadcast_topics_;
};

}  // namespace freshet::engine
