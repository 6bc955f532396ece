#pragma once

#include <nlohmann/json_fwd.hpp>

namespace freshet {

using Json = nlohmann::json;

}  // namespace freshet
