#pragma once

#include <atomic>

#include "daemon/engine/learning/shard_state.hpp"
#include "daemon/engine/options.hpp"
#include "stream/log.hpp"

namespace freshet::engine {

/// Describes a snapshot in the log.
struct Manifest {
  std::int64_t id = 0;  ///< When it was taken or asked for, in epoch milliseconds.
  Lineage lineage;
  std::int64_t inbox_offset = 0;
  std::uint64_t events = 0;
  std::uint32_t erasures = 0;
  std::uint32_t saved = 0;  ///< 1 if a user asked for it: it is then not rotated out by the automatic ones.

  std::uint64_t token = 0;        ///< In the key of each of its chunks.
  std::int64_t first_offset = 0;  ///< No chunk lies before this.
  std::uint64_t bytes = 0;

  void transfer(Archive& archive) {
    archive.section("manifest", 1);
    archive(id, lineage, inbox_offset, events, erasures, saved, token, first_offset, bytes);
  }
};

Manifest manifest_of(const ShardState& state, std::int64_t id, bool saved);

/// The snapshots that a shard keeps, oldest first.
using Catalog = std::vector<Manifest>;

/// A model's snapshots in the log: chunks in one topic, and each shard's catalog in another. Throws LogError.
class SnapshotStore {
 public:
  /// Long transfers end with a LogError once `stopping` is set.
  SnapshotStore(stream::Log& log, Topics topics, std::string model, const std::atomic<bool>& stopping)
      : log_(log), topics_(std::move(topics)), model_(std::move(model)), stopping_(stopping) {}

  /// Saved snapshots have a partition of their own, since a partition can only be trimmed from its start.
  [[nodiscard]] stream::Partition chunks(int shard, bool saved) const {
    return {topics_.snapshots, 2 * shard + (saved ? 1 : 0)};
  }

  [[nodiscard]] Catalog read_catalog(int shard) const;
  void write_catalog(stream::Writer& writer, int shard, Catalog catalog) const;

  /// Stores what `write` gives its sink, and completes the manifest. It counts once a catalog names it.
  [[nodiscard]] Manifest upload(Manifest manifest, const std::function<void(const ByteSink&)>& write) const;
  /// Also throws DamagedState.
  [[nodiscard]] ShardState download(const Manifest& manifest) const;

 private:
  void check_stopping() const;

  stream::Log& log_;
  Topics topics_;
  std::string model_;
  const std::atomic<bool>& stopping_;
};

/// The newest snapshot that is no newer than `id`, or null.
const Manifest* find_snapshot(const Catalog& catalog, std::int64_t id);

}  // namespace freshet::engine
