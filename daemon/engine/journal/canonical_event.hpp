#pragma once

#include "online_models/core/json_writer.hpp"
#include "stream/input/input_settings.hpp"

/// Events in canonical form: as the inbox holds them, and as `produce` sends them.
namespace freshet::engine {

void write_canonical(JsonWriter& writer, const EventShape& shape, const stream::Reading& event);

/// The settings that read the canonical form back exactly.
stream::InputSettings canonical_input();

}  // namespace freshet::engine
