#pragma once

#include <map>
#include <string>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet::settings {

/// Where settings come from, weakest first.
struct Layers {
  std::string file;
  std::map<std::string, std::string> variables;  ///< The environment's FRESHET_* variables.
  std::vector<std::string> assignments;          ///< Each "path.to.key=VALUE".
};

std::map<std::string, std::string> freshet_variables();

/// One document from all the layers, with the default models if the file has none. Throws SettingsError.
Json merge_layers(const Layers& layers);

}  // namespace freshet::settings
