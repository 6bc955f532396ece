#include "daemon/engine/journal/canonical_event.hpp"

#include <cmath>

namespace freshet::engine {

void write_canonical(JsonWriter& writer, const EventShape& shape, const stream::Reading& event) {
  writer.raw("{").text(shape.key.name).raw(":").text(event.key);
  if (!event.item.empty()) writer.raw(",").text(shape.item.name).raw(":").text(event.item);
  if (!std::isnan(event.value)) writer.raw(",").text(shape.value.name).raw(":").number(event.value);
  writer.raw(R"(,"ts":)").integer(event.ts_ms);
  if (!event.event_id.empty()) writer.raw(R"(,"event_id":)").text(event.event_id);
  writer.raw("}");
}

stream::InputSettings canonical_input() {
  stream::InputSettings settings;
  settings.time_format = "ms";
  return settings;
}

}  // namespace freshet::engine
