#include "daemon/engine/snapshots/snapshot_store.hpp"

#include "daemon/engine/snapshots/data_folder.hpp"
#include "stream/scanner.hpp"

namespace freshet::engine {
namespace {

/// Well under Kafka's usual limit of 1 MB a record.
constexpr std::size_t kChunkBytes = std::size_t{512} << 10;
constexpr std::size_t kChunksPerAppend = 4;

}  // namespace

Manifest manifest_of(const ShardState& state, std::int64_t id, bool saved) {
  return {id,
          state.lineage,
          state.progress.inbox_next,
          state.progress.counts.learned,
          state.erasures.count(),
          saved ? 1U : 0U};
}

const Manifest* find_snapshot(const Catalog& catalog, std::int64_t id) {
  const Manifest* found = nullptr;
  for (const Manifest& manifest : catalog) {
    if (manifest.id <= id && (found == nullptr || manifest.id >= found->id)) found = &manifest;
  }
  return found;
}

void SnapshotStore::check_stopping() const {
  if (stopping_) throw stream::LogError("stopped during the transfer of a snapshot");
}

Catalog SnapshotStore::read_catalog(int shard) const {
  const stream::Partition partition{topics_.manifests, shard};
  const stream::Extent extent = log_.extent(partition);
  std::string newest;
  if (extent.low < extent.high) {
    stream::Scanner scanner(log_, {partition, extent.low});
    while (const stream::Record* record = scanner.next()) newest = record->value;
  }
  Catalog catalog;
  if (!newest.empty()) load_from_string(catalog, newest);
  return catalog;
}

void SnapshotStore::write_catalog(stream::Writer& writer, int shard, Catalog catalog) const {
  const std::string bytes = save_to_string(catalog);
  writer.write(topics_.manifests, {{{shard, "", bytes}}});
}

Manifest SnapshotStore::upload(Manifest manifest, const std::function<void(const ByteSink&)>& write) const {
  const stream::Partition partition = chunks(manifest.lineage.shard, manifest.saved != 0);
  manifest.token = random_token();
  manifest.first_offset = log_.extent(partition).high;
  std::string pending;
  const auto send = [&] {
    check_stopping();
    std::vector<stream::Outgoing> records;
    for (std::size_t at = 0; at < pending.size(); at += kChunkBytes) {
      records.push_back(
          {partition.number, bytes_of(manifest.token), std::string_view(pending).substr(at, kChunkBytes)});
    }
    if (!records.empty()) log_.append(partition.topic, records);
    manifest.bytes += pending.size();
    pending.clear();
  };
  write([&](std::string_view bytes) {
    if (pending.size() + bytes.size() > kChunksPerAppend * kChunkBytes) send();
    pending += bytes;
  });
  send();
  return manifest;
}

ShardState SnapshotStore::download(const Manifest& manifest) const {
  const stream::Partition partition = chunks(manifest.lineage.shard, manifest.saved != 0);
  const stream::Extent extent = log_.extent(partition);
  if (extent.low > manifest.first_offset || extent.high <= manifest.first_offset) {
    throw DamagedState(fmt::format("its chunks are no longer in {}", partition.topic));
  }
  stream::Scanner scanner(log_, {partition, manifest.first_offset});
  std::string_view chunk;
  ShardState state = read_snapshot(model_, [&](std::span<char> room) {
    while (!room.empty()) {
      if (chunk.empty()) {
        check_stopping();
        const stream::Record* record = scanner.next();
        if (record == nullptr) return false;
        if (record->key == bytes_of(manifest.token)) chunk = record->value;  // Others are a fenced owner's.
      }
      const std::size_t copied = chunk.copy(room.data(), room.size());
      chunk.remove_prefix(copied);
      room = room.subspan(copied);
    }
    return true;
  });
  Archive::require(state.lineage == manifest.lineage, "it is not the one that its manifest describes");
  return state;
}

}  // namespace freshet::engine
