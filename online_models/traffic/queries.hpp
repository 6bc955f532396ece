#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::traffic {

/// `forecast`, `series` and `history`.
std::vector<QuerySpec> series_queries();

}  // namespace freshet::traffic
