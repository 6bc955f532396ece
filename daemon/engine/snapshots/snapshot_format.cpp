#include "daemon/engine/snapshots/snapshot_format.hpp"

#include "daemon/engine/migrations/format_1.hpp"
#include "daemon/engine/spec/stored_settings.hpp"

namespace freshet::engine {
namespace {

using migrations::format_1::kVersion;

/// In a frame of its own.
struct Head {
  void transfer(Archive& archive) {
    version.format = archive.section("freshet snapshot", kFormat, {.oldest = kVersion.format});
    archive(lineage);
    if (version.format != kVersion.format) archive(version.revision);
    archive.finish();
    Archive::require(lineage.shard >= 0 && lineage.shard < lineage.shards,
                     "its shard number is out of range");
  }

  Lineage lineage;
  Version version = kVersion;
};

void transfer_learned(Archive& archive, ShardState& state) {
  archive(state.event_ids, *state.model);
  archive.section("end", 1);
  archive.finish();
}

}  // namespace

void write_snapshot(ShardState state, const ByteSink& sink) {
  Archive archive(sink, Archive::Pages::release);
  Head head{state.lineage, state.spec->version()};
  std::string settings = store_settings(*state.spec);
  std::uint64_t memory_limit = state.memory_limit();
  archive(head, settings, memory_limit, state.progress, state.erasures);
  transfer_learned(archive, state);
}

ShardState read_snapshot(const std::string& model_name, const ByteSource& source) {
  Archive archive(source);
  Head head;
  std::string settings;
  archive(head, settings);
  ShardState state(load_settings(model_name, settings), head.lineage, 0);
  require_readable(*state.spec, head.version);
  state.migrated = head.version != state.spec->version();
  if (head.version.format == kVersion.format) {
    migrations::format_1::read_engine_state(archive, settings, state);
  } else {
    std::uint64_t memory_limit = 0;
    archive(memory_limit, state.progress, state.erasures);
    state.limit_memory(memory_limit);
  }
  transfer_learned(archive, state);
  return state;
}

Lineage read_snapshot_lineage(const ByteSource& source) {
  Archive archive(source);
  Head head;
  archive(head);
  return head.lineage;
}

SpecPointer read_snapshot_settings(const std::string& model_name, const ByteSource& source) {
  Archive archive(source);
  Head head;
  std::string settings;
  archive(head, settings);
  return load_settings(model_name, settings);
}

void require_readable(const ModelSpec& spec, Version written) {
  if (spec.version().can_read(written)) return;
  throw NewerState(fmt::format("it was learned by '{}' at revision {}, and this build has {}", spec.method,
                               written.revision, spec.version().revision));
}

}  // namespace freshet::engine
