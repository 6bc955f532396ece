#include "daemon/engine/snapshots/snapshot_store.hpp"

#include "daemon/engine/random_token.hpp"
#include "daemon/engine/snapshots/snapshot_format.hpp"
#include "stream/scanner.hpp"

namespace freshet::engine {

Manifest manifest_of(const ShardState& state, std::int64_t id, bool saved) {
  return {id,
          state.lineage,
          state.progress.cursors.inbox_next,
          state.progress.counts.learned,
          state.erasures.count(),
          saved ? 1U : 0U};
}

const Manifest* find_snapshot(const Manifests& manifests, std::int64_t id) {
  const Manifest* found = nullptr;
  for (const Manifest& manifest : manifests) {
    if (manifest.id <= id && (found == nullptr || manifest.id >= found->id)) found = &manifest;
  }
  return found;
}

std::int64_t next_snapshot_id(const Manifests& manifests, std::int64_t now_ms) {
  return std::max(now_ms, manifests.empty() ? 0 : manifests.back().id + 1);
}

Manifests SnapshotStore::read_manifests(int shard) const {
  const stream::Partition partition{topics_.manifests, shard};
  std::string newest;
  for (stream::Extent extent = log_.extent(partition); extent.low < extent.high;) {
    try {
      stream::Scanner scanner(log_, {partition, extent.low});
      while (const stream::Record* record = scanner.next()) newest = record->value;
      break;
    } catch (const stream::LogError&) {
      // The owner trims the partition after each snapshot, perhaps just now.
      if (std::exchange(extent, log_.extent(partition)).low == extent.low) throw;
    }
  }
  Manifests manifests;
  if (!newest.empty()) load_from_string(manifests, newest);
  return manifests;
}

void SnapshotStore::write_manifests(stream::Writer& writer, int shard, Manifests manifests) const {
  const std::string bytes = save_to_string(manifests);
  writer.write(topics_.manifests, {{{shard, "", bytes}}});
}

Manifest SnapshotStore::upload(Manifest manifest, const std::function<void(const ByteSink&)>& write) const {
  constexpr std::size_t kLargestChunkBytes = std::size_t{512} << 10;
  constexpr std::size_t kBytesPerAppend = 4 * kLargestChunkBytes;
  const stream::Partition partition = chunks(manifest.lineage.shard, manifest.saved != 0);
  const std::size_t chunk_bytes =
      std::min(kLargestChunkBytes, log_.record_limit(partition.topic) - sizeof manifest.token);
  manifest.token = random_token();
  manifest.first_offset = log_.extent(partition).high;
  std::string pending;
  const auto send = [&] {
    pulse_();
    std::vector<stream::Outgoing> records;
    for (std::size_t at = 0; at < pending.size(); at += chunk_bytes)
      records.push_back(
          {partition.number, bytes_of(manifest.token), std::string_view(pending).substr(at, chunk_bytes)});
    if (!records.empty()) log_.append(partition.topic, records);
    manifest.bytes += pending.size();
    pending.clear();
  };
  write([&](std::string_view bytes) {
    if (pending.size() + bytes.size() > kBytesPerAppend) send();
    pending += bytes;
  });
  send();
  return manifest;
}

ByteSource SnapshotStore::open(const Manifest& manifest) const {
  const stream::Partition partition = chunks(manifest.lineage.shard, manifest.saved != 0);
  const stream::Extent extent = log_.extent(partition);
  if (extent.low > manifest.first_offset || extent.high <= manifest.first_offset)
    throw DamagedState(fmt::format("its chunks are no longer in {}", partition.topic));
  return [this, token = manifest.token, chunk = std::string_view(),
          scanner = std::make_shared<stream::Scanner>(
              log_, stream::Position{partition, manifest.first_offset})](std::span<char> room) mutable {
    while (!room.empty()) {
      if (chunk.empty()) {
        pulse_();
        const stream::Record* record = scanner->next();
        if (record == nullptr) return false;
        if (record->key == bytes_of(token)) chunk = record->value;  // Others are a fenced owner's.
      }
      const std::size_t copied = chunk.copy(room.data(), room.size());
      chunk.remove_prefix(copied);
      room = room.subspan(copied);
    }
    return true;
  };
}

ShardState SnapshotStore::download(const Manifest& manifest) const {
  ShardState state = read_snapshot(model_, open(manifest));
  Archive::require(state.lineage == manifest.lineage, "it is not the one that its manifest describes");
  return state;
}

SpecPointer SnapshotStore::download_settings(const Manifest& manifest) const {
  return read_snapshot_settings(model_, open(manifest));
}

}  // namespace freshet::engine
