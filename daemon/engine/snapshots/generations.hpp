#pragma once

#include "daemon/engine/roles/shard_context.hpp"

/// The ways in which a shard's state is replaced as a whole. Each begins a generation.
namespace freshet::engine {

/// Throws Halt if the data folder holds a snapshot from elsewhere, and the user has not said how to go on
/// from it.
void check_import(const ShardContext& context);

/// For a journal that was never written: an empty model, or the data folder's snapshot from elsewhere. Throws
/// Halt.
ShardState first_generation(const ShardContext& context);

/// A snapshot's state, less the users erased since. Input goes on from where it is, or with `relearn` from
/// where the snapshot was taken. Throws BadRequest.
ShardState rolled_back(const ShardContext& context, const Manifest& snapshot, bool relearn);

/// An empty model under new settings, which will read its input from the start or the end.
ShardState rebuilt(const ShardContext& context, SpecPointer spec, ReadFrom from, bool force);

/// The state as the shards that it becomes, its own first.
std::vector<ShardState> split(const ShardContext& context);

/// Makes the states those of their shards, in one transaction, and the first the context's. Returns its new
/// catalog.
Catalog begin_generation(ShardContext& context, stream::Writer& writer, Catalog catalog,
                         std::vector<ShardState> states);

}  // namespace freshet::engine
