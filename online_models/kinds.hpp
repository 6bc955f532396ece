#pragma once

#include "online_models/core/kind.hpp"

namespace freshet {

const std::vector<const Kind*>& all_kinds();

/// Null if there is none of that name.
const Kind* find_kind(std::string_view name);

}  // namespace freshet
