#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::plays {

/// Next-song prediction and playlists, learned from who played what.
const Kind& kind();

}  // namespace freshet::plays
