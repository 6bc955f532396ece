#pragma once

#include "daemon/engine/learning/backtest.hpp"

namespace freshet::cli {

/// Gives a model the titles and tags in a file.
void apply_items(const std::string& path, engine::Backtest& backtest);

}  // namespace freshet::cli
