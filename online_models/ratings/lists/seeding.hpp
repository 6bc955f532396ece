#pragma once

#include "online_models/ratings/state.hpp"

namespace freshet::ratings {

/// Teaches an empty sequence model who has rated what. The histories have no order, so it learns none.
void seed_sequence(State& state);

}  // namespace freshet::ratings
