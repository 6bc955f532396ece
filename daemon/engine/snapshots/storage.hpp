#pragma once

#include "daemon/engine/options.hpp"
#include "daemon/engine/snapshots/snapshot_store.hpp"

namespace freshet::engine {

/// Where one shard's state is kept. It does not change, so any thread may use it.
struct Storage {
  /// The log and the options must outlive it.
  Storage(stream::Log& shared_log, const Options& shared_options, ShardId id, const Pulse& pulse)
      : log(shared_log),
        options(shared_options),
        shard(std::move(id)),
        snapshots(log, shard, pulse),
        file(options.data_dir, shard.model, shard.number, pulse) {}

  stream::Log& log;
  const Options& options;
  const ShardId shard;
  const SnapshotStore snapshots;
  const SnapshotFile file;
};

/// What a shard's journal holds at its end.
struct JournalHead {
  SpecPointer spec;  ///< The settings in force.
  Version version;   ///< Of its last owner.
};

/// Finds that without loading the state. Nothing if there is no state yet. Throws as SnapshotStore does.
std::optional<JournalHead> read_journal_head(const Storage& storage);

}  // namespace freshet::engine
