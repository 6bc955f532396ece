#include "daemon/engine/spec/input_block.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"
#include "tests/stream/input/shapes.hpp"

namespace freshet::engine {
namespace {

using stream::testing::kPlay;

TEST_CASE("an input block reads back as it was written") {
  const Json block = Json::parse(R"({
    "where": {"/event": "Song Played", "@header.v": ["1", "2", null], "bot": {"not": "true"}},
    "fields": {
      "user": ["/userId", "@key", {"constant": "guest"}],
      "item": {"join": ["/artist", {"constant": "x"}], "separator": "/"},
      "ts": {"join": ["day", "clock"]},
      "event_id": []
    },
    "time_format": "%d.%m.%Y %H:%M", "time_zone": "Europe/Berlin", "encoding": "latin1",
    "decimal_mark": ",", "delimiter": "\t", "columns": ["a", "b"]})");
  CHECK(write_input_block(read_input_block(block, "input", kPlay), kPlay) == block);
  CHECK(write_input_block(read_input_block(nullptr, "input", kPlay), kPlay).empty());
}

TEST_CASE("a condition's number or flag matches however the record spells it") {
  const auto input = read_input_block(Json::parse(R"({"where": {"/a": 200.0, "/b": true}})"), "input", kPlay);
  CHECK(stream::testing::decoded(R"({"a":200,"b":true,"user":1,"item":2})", kPlay, input) == "1|2|now");
}

TEST_CASE("whatever would fail later is refused at once, by its path") {
  for (const auto& each : std::vector<std::pair<std::string, std::string>>{
           {R"({"timezone": "UTC"})", "input.timezone: unknown setting; did you mean 'time_zone'?"},
           {R"({"time_zone": "Berlin"})", "input.time_zone: 'Berlin' is not a known time zone"},
           {R"({"time_format": "dd/MM/yyyy"})", "input.time_format: 'dd/MM/yyyy' is neither"},
           {R"({"encoding": "klingon"})", "input.encoding: 'klingon'"},
           {R"({"decimal_mark": "point"})", "input.decimal_mark"},
           {R"({"delimiter": "\""})", "input.delimiter"},
           {R"({"fields": {"rating": "/r"}})", "input.fields.rating: unknown setting"},
           {R"({"fields": {"user": "@offset"}})", "input.fields.user: '@offset'"},
           {R"({"fields": {"user": "/a~b"}})", "write ~ as ~0"},
           {R"({"fields": {"user": 3}})", "input.fields.user: expected a name"},
           {R"({"fields": {"user": []}})", "cannot be empty"},
           {R"({"fields": {"user": {"const": "me"}}})", "input.fields.user.const: unknown setting"},
           {R"({"fields": {"item": {"join": []}}})", "input.fields.item.join"},
           {R"({"where": {"/a": {"b": 1}}})", "input.where: '/a'"},
           {R"({"where": "/a"})", "input.where: expected an object"}}) {
    CHECK_THROWS_WITH_AS(read_input_block(Json::parse(each.first), "input", kPlay),
                         doctest::Contains(each.second.c_str()), SettingsError);
  }
}

}  // namespace
}  // namespace freshet::engine
