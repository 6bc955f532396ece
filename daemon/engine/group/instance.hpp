#pragma once

#include "daemon/engine/options.hpp"
#include "daemon/engine/spec/model_spec.hpp"
#include "stream/log.hpp"

namespace freshet::engine {

/// A member of the group, as its label describes it to the others.
struct Instance {
  /// This instance, before it has been given a shard.
  static Instance of(const Options& options, const std::vector<SpecPointer>& specs);
  [[nodiscard]] std::string label() const;

  /// With which it would run a model that has these settings.
  [[nodiscard]] Version version(const ModelSpec& spec) const;

  std::string url;
  std::string settings{};  ///< A hash of its models' settings.
  std::uint32_t format = kFormat;
  std::map<std::string, std::uint32_t> revisions{};  ///< By kind and method.
  std::uint64_t memory_room = 0;                     ///< These two are 0 if it does not say.
  std::uint64_t memory_share = 0;
  /// The group gives each shard either to it or to this instance. Otherwise it may give one to both.
  bool competes = true;
  std::vector<stream::Partition> shards{};  ///< The manifests' partitions of those that it has been given.
};

/// Oldest builds first. Throws LogError.
std::vector<Instance> instances_in(stream::Log& log, const std::string& group);

}  // namespace freshet::engine
