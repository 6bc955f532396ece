#include "daemon/engine/journal/canonical_event.hpp"

#include <cmath>

namespace freshet::engine {
namespace {

[[gnu::noinline]] void write_extras(JsonWriter& writer, const EventShape& shape, const Event& event) {
  for_each_extra(shape, event, [&](std::string_view name, const ExtraValue& value) {
    writer.raw(",").text(name).raw(":");
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      writer.text(*text);
    } else if (const auto* number = std::get_if<double>(&value)) {
      writer.number(*number);
    } else {
      writer.raw(std::get<bool>(value) ? "true" : "false");
    }
  });
}

}  // namespace

void write_canonical(JsonWriter& writer, const EventShape& shape, const stream::Reading& event) {
  writer.raw("{").text(shape.key.name).raw(":").text(event.key);
  if (!event.item.empty()) writer.raw(",").text(shape.item.name).raw(":").text(event.item);
  if (!std::isnan(event.value)) writer.raw(",").text(shape.value.name).raw(":").number(event.value);
  writer.raw(R"(,"ts":)").integer(event.ts_ms);
  if (!event.event_id.empty()) writer.raw(R"(,"event_id":)").text(event.event_id);
  if (!event.extras.empty()) write_extras(writer, shape, event);
  writer.raw("}");
}

stream::InputSettings canonical_input() {
  stream::InputSettings settings;
  settings.time_format = "ms";
  return settings;
}

}  // namespace freshet::engine
