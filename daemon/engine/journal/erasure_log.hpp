#pragma once

#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/learning/shard_state.hpp"
#include "daemon/engine/shard_id.hpp"

/// The topic through which an erasure holds for a whole deployment, models that are added later too. It names
/// users only by their hashes, and is never trimmed.
namespace freshet::engine {

/// Records the erasure of a user from these models. Returns the command for their inboxes. Throws LogError.
commands::Erase record_erasure(stream::Log& log, const Options& options,
                               const std::vector<SpecPointer>& models, const std::string& user);

/// Adds the erasures that a state holds to a topic that may lack them: it came from another log, or the topic
/// was made anew. Throws LogError.
void pass_on_erasures(stream::Log& log, const Topics& topics, const Erasures& erasures);

/// What a command, which came in `record`, means for one shard. Nothing if there is nothing to do.
std::optional<Erasure> erasure_for(const ShardState& state, const ShardId& shard,
                                   const commands::Erase& command, const Arrival& record);

}  // namespace freshet::engine
