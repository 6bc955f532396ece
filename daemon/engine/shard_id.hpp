#pragma once

#include <fmt/format.h>

#include "stream/log.hpp"

namespace freshet::engine {

/// The names of the topics that a model writes.
struct Topics {
  Topics(const std::string& name, const std::string& model)
      : group(name + "." + model), erasures(name + ".erasures") {}

  std::string group;
  std::string erasures;  ///< Shared by all of a deployment's models.
  std::string predictions = group + ".predictions";
  std::string rejected = group + ".rejected";
  std::string inbox = group + ".inbox";
  std::string journal = group + ".journal";
  std::string snapshots = group + ".snapshots";
  std::string manifests = group + ".manifests";
};

/// Which shard of which model this is, and where its records lie.
struct ShardId {
  ShardId(const std::string& name, const std::string& model_name, int shard, int shards)
      : model(model_name),
        number(shard),
        count(shards),
        label(shards == 1 ? model : fmt::format("{} shard {}", model, shard)),
        topics(name, model_name) {}

  [[nodiscard]] stream::Partition inbox() const { return {topics.inbox, number}; }
  [[nodiscard]] stream::Partition journal() const { return {topics.journal, number}; }
  /// The member to which the group assigns this partition owns the shard.
  [[nodiscard]] stream::Partition manifests() const { return {topics.manifests, number}; }

  std::string model;
  int number;
  int count;
  std::string label;  ///< For messages.
  Topics topics;
};

}  // namespace freshet::engine
