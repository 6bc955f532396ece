#pragma once

#include <cstdlib>

#include "stream/input/text.hpp"
#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {

inline void insist(bool holds) {
  if (!holds) std::abort();
}

inline bool is_id_or_empty(std::string_view id) {
  return id.size() <= kMaxIdBytes && is_utf8(id) && id.find('\0') == std::string_view::npos;
}

/// What Reading promises, whatever the input.
inline void insist_on_sound(const Reading& reading, const EventShape& shape) {
  for (const std::string_view id : {reading.key, reading.item, reading.event_id}) insist(is_id_or_empty(id));
  if (reading.verdict != Reading::Verdict::event) {
    insist(!reading.cause.empty() && !reading.reason.empty() && is_utf8(reading.reason));
    return;
  }
  ExtrasWriter rewritten;
  for_each_extra(shape, reading, [&](std::string_view name, const ExtraValue& value) {
    if (const auto* text = std::get_if<std::string_view>(&value)) insist(is_id_or_empty(*text));
    rewritten.add_at(std::ranges::find(shape.extras, name, &ExtraShape::name) - shape.extras.begin(), value);
  });
  insist(rewritten.view() == reading.extras);
  insist(!reading.key.empty() && reading.item.empty() == shape.item.name.empty());
  insist(std::isfinite(reading.value) ||
         (std::isnan(reading.value) && (shape.value.optional || shape.value.name.empty())));
  insist(reading.ts_ms >= -62'135'596'800'000 && reading.ts_ms <= 253'402'300'799'999);
}

struct Setup {
  EventShape shape;
  InputSettings settings;
};

/// Chosen by the input's last byte.
inline const std::vector<Setup>& setups() {
  static const std::vector<Setup> all = [] {
    InputSettings mapped =
        mapping(kKeyField, {{{source("/userId")}}, {{source("user")}}, {{source("@key")}}});
    mapped = mapping(
        kItemField,
        {{{source("/properties/artist"), source("/properties/title")}, " - "}, {{source("item")}}}, mapped);
    mapped.where = {{source("/type"), {"page"}, false, true}};
    return std::vector<Setup>{
        {kRating, {}},
        {kTraffic, {}},
        {kPlay, {}},
        {kPlay, mapped},
        {kTraffic, {.time_format = "%d.%m.%Y %H:%M", .time_zone = "Europe/Berlin"}},
        {kTraffic, {.time_format = "excel", .time_zone = "America/New_York", .decimal_mark = ','}},
        {kRating, {.time_format = "s", .encoding = "windows-1252"}},
        {kListen, {}}};
  }();
  return all;
}

}  // namespace freshet::stream::testing
