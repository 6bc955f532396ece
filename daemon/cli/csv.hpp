#pragma once

#include <string>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet::cli {

/// Quoted if need be, and never a formula.
std::string csv_cell(const Json& value);

/// The lists in some answers as lines of CSV, the header first. A list within an entry, such as a forecast's
/// points, gives a row for each of its own entries.
std::vector<std::string> csv_lines(const std::vector<Json>& answers);

}  // namespace freshet::cli
