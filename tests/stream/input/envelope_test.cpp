#include <doctest/doctest.h>

#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {
namespace {

std::string change(std::string_view operation, std::string_view row) {
  return fmt::format(
      R"({{"before":null,"after":{},"op":"{}","source":{{"connector":"mysql","table":"t","ts_ms":1709285400000}},"ts_ms":1709285409000}})",
      row, operation);
}

/// A Debezium change with its schema, in which `member` has that schema and that value.
std::string typed_change(std::string_view member, std::string_view schema, std::string_view value) {
  return fmt::format(
      R"({{"schema":{{"fields":[{{"field":"after","fields":[{{"field":"{}",{}}}]}}]}},"payload":{}}})",
      member, schema,
      change("c", fmt::format(R"({{"userId":7,"movieId":31,"stars":1,"{}":{}}})", member, value)));
}

std::string decimal_schema(int scale) {
  return fmt::format(R"("name":"org.apache.kafka.connect.data.Decimal","parameters":{{"scale":"{}"}})",
                     scale);
}

TEST_CASE("Debezium's new and changed rows are events, and the rest is skipped") {
  const std::string row = R"({"user_id":7,"item_id":31,"rating":4.5})";
  for (const char* operation : {"c", "u", "r"}) CHECK(decoded(change(operation, row)) == "7|31|4.5|0");
  CHECK(decoded(change("c", row), kRating, {.time_format = "%Y"}) == "7|31|4.5|0");
  CHECK(decoded(change("c", R"({"user":7,"item":31,"rating":4,"ts":1709285402})")) == "7|31|4|2");
  CHECK(decoded(change("d", "null")) == "skipped delete");
  CHECK(decoded(R"({"op":"t","source":{"connector":"postgresql"}})") == "skipped delete");
  CHECK(decoded(R"({"user":7,"item":31,"rating":4,"__deleted":"true"})") == "skipped delete");
  CHECK(decoded(R"({"schema":null,"payload":null})") == "skipped delete");
}

TEST_CASE("an event that only shares a name with a wrapping is left alone") {
  CHECK(decoded(R"({"user":7,"item":31,"op":"d","payload":{"user":8},"data":{"user":9}})", kPlay) ==
        "7|31|now");
}

TEST_CASE("pointers reach both the wrapping and the row") {
  InputSettings settings = mapping(kKeyField, "/after/a", mapping(kItemField, "/b"));
  settings.where = {{source("/source/table"), {"t"}}};
  CHECK(decoded(change("c", R"({"a":1,"b":2})"), kPlay, settings) == "1|2|0");
}

TEST_CASE("decimals in base64 are read by their schema, or refused by name") {
  // 0x01C2 is 450, 0xFE3E is -450, and the last is 2^64.
  CHECK(decoded(typed_change("rating", decimal_schema(2), R"("AcI=")")) == "7|31|4.5|0");
  CHECK(decoded(typed_change("rating", decimal_schema(1), R"("/j4=")")) == "7|31|-45|0");
  CHECK(decoded(typed_change("user", decimal_schema(0), R"("AQAAAAAAAAAA")")) ==
        "18446744073709551616|31|1|0");
  CHECK(decoded(typed_change("rating", decimal_schema(2), "4.5")) == "7|31|4.5|0");
  CHECK(decoded(typed_change("rating", R"("name":"io.debezium.data.VariableScaleDecimal")",
                             R"({"scale":3,"value":"AcI="})")) == "7|31|0.45|0");
  CHECK(decoded(typed_change("mark", decimal_schema(2), R"("AcI=")"), kRating,
                mapping(kValueField, "/after/mark")) == "7|31|4.5|0");
  CHECK(decoded(change("c", R"({"user":7,"item":31,"rating":"AcI="})")) == Mentions("decimal.handling.mode"));
}

TEST_CASE("a schema gives the unit of a time") {
  CHECK(decoded(typed_change("date", R"("name":"io.debezium.time.Date")", "19783")) == "7|31|1|-34200");
  CHECK(decoded(typed_change("ts", R"("name":"io.debezium.time.MicroTimestamp")", "1709285401000000")) ==
        "7|31|1|1");
}

TEST_CASE("CloudEvents give their time, and their source and id") {
  const auto cloud_event = [](std::string_view data) {
    return fmt::format(
        R"({{"specversion":"1.0","source":"/player","id":"e1","time":"2024-03-01T09:30:01Z",{}}})", data);
  };
  CHECK(decoded(cloud_event(R"("data":{"user":7,"item":"s"})"), kPlay) == "7|s|1|/player e1");
  CHECK(decoded(cloud_event(R"("data":{"user":7,"item":"s","ts":1709285400,"event_id":5})"), kPlay) ==
        "7|s|0|5");
  CHECK(decoded(cloud_event(R"("data_base64":"AA==")"), kPlay) == Mentions("not a JSON object"));

  const std::array<Header, 4> headers{{{"ce_specversion", "1.0"},
                                       {"ce_source", "/player"},
                                       {"ce_id", "e2"},
                                       {"ce_time", "2024-03-01T09:30:02Z"}}};
  Decoder decoder(kPlay, {});
  CHECK(summary(decoder.decode({"", R"({"user":"7","item":"s"})", 0, kNowMs, headers})) ==
        "7|s|2|/player e2");
  CHECK(summary(decoder.decode({"", R"({"user":7,"item":"s"})", 0, kNowMs})) == "7|s|now");
}

}  // namespace
}  // namespace freshet::stream::testing
