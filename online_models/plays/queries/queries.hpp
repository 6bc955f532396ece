#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::plays {

/// `next`, `recommend` and `rank`.
std::vector<QuerySpec> list_queries();
/// `playlist` and `score`.
std::vector<QuerySpec> playlist_queries();
/// `similar`, `map`, the descriptions and the exports.
std::vector<QuerySpec> catalogue_queries();

}  // namespace freshet::plays
