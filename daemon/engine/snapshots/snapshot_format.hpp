#pragma once

#include "daemon/engine/learning/shard_state.hpp"

/// A snapshot's bytes, as docs/formats.md describes them. Reading throws DamagedState or NewerState.
namespace freshet::engine {

/// Frees the state's pages as they are written, so that the original need not copy them any more.
void write_snapshot(ShardState state, const ByteSink& sink);

ShardState read_snapshot(const std::string& model_name, const ByteSource& source);
/// These read no more than they need.
Lineage read_snapshot_lineage(const ByteSource& source);
SpecPointer read_snapshot_settings(const std::string& model_name, const ByteSource& source);

/// Throws NewerState unless this build can go on from what `written` made under these settings.
void require_readable(const ModelSpec& spec, Version written);

}  // namespace freshet::engine
