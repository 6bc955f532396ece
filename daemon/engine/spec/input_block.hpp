#pragma once

#include <string>

#include "online_models/core/json.hpp"
#include "stream/input/input_settings.hpp"
#include "stream/input/reading.hpp"

namespace freshet::engine {

/// Reads a model's `input` block, which may be null. `path` is where it lies, such as "models.plays.input".
/// Throws SettingsError for anything that would fail later, such as an unknown zone, encoding or field.
stream::InputSettings read_input_block(const Json& block, const std::string& path, const EventShape& shape);

/// The block that reads back as `input`, without the settings that are at their defaults.
Json write_input_block(const stream::InputSettings& input, const EventShape& shape);

}  // namespace freshet::engine
