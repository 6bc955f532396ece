#pragma once

#include "online_models/ratings/state.hpp"

namespace freshet::ratings {

/// `similar` with no sequence model: offers items by the logarithm of the damped cosine of their raters with
/// those of `item`. It looks into every user's history.
void find_by_co_raters(const State& state, Index item, const catalogue::ListFilter& filter, TopK& nearest);

}  // namespace freshet::ratings
