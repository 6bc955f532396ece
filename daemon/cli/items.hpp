#pragma once

#include "daemon/engine/learning/shard_state.hpp"

namespace freshet::cli {

/// Gives a model the titles and tags in a file.
void apply_items(const std::string& path, engine::ShardState& state);

}  // namespace freshet::cli
