#pragma once

#include "daemon/engine/shard_id.hpp"

namespace freshet::engine {

/// The instances that share a deployment's shards, as one shard sees them. Thread-safe.
class Group {
 public:
  struct Mandate {
    std::uint64_t round = 0;  ///< Rises whenever the group hands the shards out anew.
    bool current = false;     ///< False while it may be handing them to others.
    bool owns = false;
    /// The memory that each instance would give a model that has no `max_memory`.
    std::vector<std::uint64_t> memory_shares{};
    bool settings_agreed = false;  ///< This instance's are in force, or on their way through the inbox.
  };

  virtual ~Group() = default;
  [[nodiscard]] virtual Mandate mandate(const ShardId& shard) const = 0;
  /// Asks for a round after `round`, unless one has come or been asked for.
  virtual void renew(std::uint64_t round) = 0;
};

}  // namespace freshet::engine
