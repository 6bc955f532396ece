#pragma once

#include "online_models/sequence/candidates.hpp"
#include "online_models/sequence/evidence.hpp"

namespace freshet::sequence {

/// Completes candidates whose items, and whose features up to `feature::support`, have been gathered: adds
/// what the items themselves say and the circumstances, and brings all to order 1.
void describe(const Sources& sources, const Context& context, const Evidence& evidence,
              Candidates& candidates);

}  // namespace freshet::sequence
