#pragma once

#include "daemon/engine/options.hpp"

namespace freshet::settings {

/// The memory of the machine, or of the tightest control group that this process is in.
std::uint64_t available_memory_bytes();

/// How a process shares out its memory, so that all its parts at their fullest stay within it.
struct MemoryBudget {
  MemoryBudget(std::uint64_t available_bytes, std::size_t model_count, std::size_t shards,
               std::uint64_t max_body_bytes);

  std::uint64_t request_bytes;  ///< For all large requests and answers.
  std::uint64_t queue_bytes;    ///< For each shard's records on their way from and to Kafka.
  engine::ModelMemory models;
};

}  // namespace freshet::settings
