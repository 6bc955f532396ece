#pragma once

#include "daemon/engine/group/instance.hpp"
#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/learning/shard_state.hpp"

/// Reads what release 0.1.0 wrote. These throw DamagedState.
namespace freshet::engine::migrations::format_1 {

/// It names no revision, as every method was at its first.
constexpr Version kVersion{1, 1};

/// What lies between a snapshot's settings, which are given, and its event ids.
void read_engine_state(Archive& archive, std::string_view settings, ShardState& state);

/// Takes the entry with this tag off `fields`, if it is one whose form has changed since.
bool read_entry(journal::Entry entry, journal::FieldReader& fields, std::int64_t time_ms,
                journal::Changes& changes);

/// A member of the group that runs that release.
std::optional<Instance> read_member(const stream::Member& member);

}  // namespace freshet::engine::migrations::format_1
