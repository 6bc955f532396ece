#pragma once

#include "online_models/core/json_writer.hpp"
#include "online_models/traffic/forecasters.hpp"

namespace freshet::traffic {

/// What sets a record apart from the usual one of its slot.
enum class Mark {
  none,
  correction,
  evicted,    ///< It holds a part of its slot, as its series was dropped at some time.
  unlearned,  ///< It shows only in having no forecast.
};

/// Finishes a record that the outbox has opened: the observation, the start of its incident, and the next
/// `steps` forecasts.
void write_record(JsonWriter& json, std::string_view series, const Observation& seen, Mark mark,
                  std::optional<std::int64_t> incident = std::nullopt,
                  Forecasters::Outlook* outlook = nullptr, std::int64_t steps = 0);

}  // namespace freshet::traffic
