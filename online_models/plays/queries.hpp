#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::plays {

/// `next`, `playlist` and `score`, and those that plays share with other kinds.
std::vector<QuerySpec> queries();

/// The double with the shortest decimal digits of `value`: 0.9 for 0.9F, and not 0.899999976.
double as_decimal(float value);

}  // namespace freshet::plays
