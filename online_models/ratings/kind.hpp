#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::ratings {

/// Users rate items. Predicts each rating, and recommends items.
const Kind& kind();

}  // namespace freshet::ratings
