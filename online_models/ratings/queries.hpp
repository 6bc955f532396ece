#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::ratings {

/// `predict`, `recommend`, `rank`, `similar` and `map`, on a RatingModel.
std::vector<QuerySpec> queries();

}  // namespace freshet::ratings
