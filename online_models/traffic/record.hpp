#pragma once

#include "online_models/core/json_writer.hpp"
#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

/// Finishes a record that the outbox has opened: the observation, and the next `steps` forecasts.
void write_record(JsonWriter& json, std::string_view series, const Observation& seen,
                  Forecasters::Outlook& outlook, std::int64_t steps);

}  // namespace freshet::traffic
