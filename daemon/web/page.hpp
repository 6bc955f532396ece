#pragma once

#include <string>

#include "daemon/engine/spec/model_spec.hpp"

namespace freshet::web {

/// The page that a daemon serves, which asks it for all that it shows.
std::string live_page();

/// The same page for a backtest, with the answers inside.
std::string report_page(const engine::ModelSpec& spec, const Model& model, const Json& stats,
                        const Json& rejections);

}  // namespace freshet::web
