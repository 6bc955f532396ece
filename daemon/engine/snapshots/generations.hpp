#pragma once

#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/snapshots/storage.hpp"

/// The ways in which a shard's state is replaced as a whole. Each makes new states out of a frozen `present`,
/// and they begin a generation. `inbox_low` is the first offset of the inbox that can be relied on.
namespace freshet::engine {

/// Throws Halt if the data folder holds a snapshot from elsewhere, and the user has not said how to go on
/// from it.
void check_import(const Storage& storage);

/// For a journal that was never written: an empty model, or the data folder's snapshot from elsewhere. Throws
/// Halt.
ShardState first_generation(const Storage& storage, const SpecPointer& spec);

/// Descriptions are users' own words, not learning: an item that was hidden must not come back.
void keep_descriptions(const ShardState& present, ShardState& state);
/// Makes `past` forget the users who have been erased since.
void keep_erasures(const ShardState& present, ShardState& past);

/// A snapshot's state, less the users erased since. Input goes on from where it is, or with `relearn` from
/// where the snapshot was taken. Throws BadRequest.
ShardState rolled_back(const Storage& storage, const ShardState& present, const Manifest& snapshot,
                       bool relearn, std::int64_t inbox_low);

/// An empty model with all else of `present`, its cursors too.
ShardState emptied(const ShardState& present, const SpecPointer& spec);
/// The same, about to read its input from the start or the end. Throws BadRequest.
ShardState rebuilt(const Storage& storage, const ShardState& present, const SpecPointer& spec, ReadFrom from,
                   std::int64_t inbox_low);

/// The state as the shards that it becomes, its own first.
std::vector<ShardState> split(const ShardState& present, int shards);

/// Whether some of several `shards` have yet to be given their state.
bool is_half_split(stream::Log& log, const Topics& topics, int shards);

/// Makes the states those of their shards, in one transaction. The first is this shard's, and is added to its
/// `manifests`.
void begin_generation(const Storage& storage, stream::Writer& writer, std::span<ShardState> states,
                      Manifests& manifests);

}  // namespace freshet::engine
