#pragma once

#include "daemon/engine/shard_id.hpp"
#include "daemon/engine/snapshots/snapshot_file.hpp"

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
using Manifests = std::vector<Manifest>;

/// A model's snapshots in the log: chunks in one topic, and each shard's manifests in another. Thread-safe.
/// Throws LogError, and when it reads also DamagedState or NewerState.
class SnapshotStore {
 public:
  SnapshotStore(stream::Log& log, const ShardId& shard, Pulse pulse)
      : log_(log), topics_(shard.topics), model_(shard.model), pulse_(std::move(pulse)) {}

  /// Saved snapshots have a partition of their own, since a partition can only be trimmed from its start.
  [[nodiscard]] stream::Partition chunks(int shard, bool saved) const {
    return {topics_.snapshots, 2 * shard + (saved ? 1 : 0)};
  }

  [[nodiscard]] Manifests read_manifests(int shard) const;
  void write_manifests(stream::Writer& writer, int shard, Manifests manifests) const;

  /// Stores what `write` gives its sink, and completes the manifest. It counts once that is written.
  [[nodiscard]] Manifest upload(Manifest manifest, const std::function<void(const ByteSink&)>& write) const;
  [[nodiscard]] ShardState download(const Manifest& manifest) const;
  [[nodiscard]] SpecPointer download_settings(const Manifest& manifest) const;

 private:
  [[nodiscard]] ByteSource open(const Manifest& manifest) const;

  stream::Log& log_;
  Topics topics_;
  std::string model_;
  Pulse pulse_;
};

/// The newest snapshot that is no newer than `id`, or null.
const Manifest* find_snapshot(const Manifests& manifests, std::int64_t id);
/// The id of an automatic snapshot that follows these.
std::int64_t next_snapshot_id(const Manifests& manifests, std::int64_t now_ms);

}  // namespace freshet::engine
