#include <doctest/doctest.h>

#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {
namespace {

TEST_CASE("a mapping takes the first source that is present") {
  const InputSettings settings = mapping(kKeyField, {{{source("/ids/0")}}, {{source("Guest ID")}}});
  CHECK(decoded(R"({"ids":[7],"guest_id":"g","item":1})", kPlay, settings) == "7|1|now");
  CHECK(decoded(R"({"ids":[null],"guest_id":"g","item":1})", kPlay, settings) == "g|1|now");
  CHECK(decoded(R"({"ids":[""],"guest_id":"g","item":1})", kPlay, settings) == "g|1|now");
  CHECK(decoded(R"({"user":"unasked","item":1})", kPlay, settings) ==
        Mentions("user ('/ids/0 or Guest ID') is missing"));
}

TEST_CASE("a join needs all of its parts") {
  const InputSettings settings = mapping(kItemField, {{{source("/a~1b"), source("/n")}, " - "}});
  CHECK(decoded(R"({"user":1,"a/b":"Low Tide","n":2})", kPlay, settings) == "1|Low Tide - 2|now");
  CHECK(decoded(R"({"user":1,"n":2})", kPlay, settings) == Mentions("missing"));
  CHECK(decoded(R"({"user":1,"a/b":{},"n":2})", kPlay, settings) == Mentions("is an object"));
}

TEST_CASE("fields come from the key, headers, the record's time and constants") {
  InputSettings settings = mapping(kKeyField, "@key", mapping(kItemField, "@header.film"));
  settings = mapping(kTimeField, "@timestamp",
                     mapping(kValueField, mapping_to({Source::From::constant, "1"}), settings));
  settings.time_format = "s";
  const std::array<Header, 2> headers{{{"film", "old"}, {"film", "m9"}}};
  Decoder decoder(kRating, settings);
  CHECK(summary(decoder.decode({"u1", R"({"ts":5})", 0, kMorningMs, headers})) == "u1|m9|1|0");
  CHECK(summary(decoder.decode({"\"u1\"", "{}", 0, kMorningMs, headers})) == "u1|m9|1|0");
  CHECK(summary(decoder.decode({"\xFF", "{}", 0, kMorningMs, headers})) == Mentions("not UTF-8"));
}

TEST_CASE("a name that a mapping has taken serves no other field, and an empty mapping turns a field off") {
  CHECK(decoded(R"({"user":1,"eventId":2})", kPlay, mapping(kItemField, "eventId")) == "1|2|now");
  CHECK(decoded(R"({"user":1,"item":2,"time":0.25})", kPlay, mapping(kTimeField, Mapping{})) == "1|2|now");
}

TEST_CASE("what `where` leaves out is skipped, however broken it is") {
  const auto with = [](Condition condition, std::string_view json) {
    return decoded(json, kTraffic, {.where = {std::move(condition)}});
  };
  const Condition found{source("/status"), {"200", "true"}};
  CHECK(with(found, R"({"series":"s","status":200})") == "s|now");
  CHECK(with(found, R"({"series":"s","status":"200"})") == "s|now");
  CHECK(with(found, R"({"series":"s","status":true})") == "s|now");
  CHECK(with(found, R"({"status":404})") == "skipped where");
  CHECK(with(found, R"({"series":"s"})") == "skipped where");
  CHECK(with({source("bot"), {"true"}, false, true}, R"({"series":"s"})") == "s|now");
  CHECK(with({source("bot"), {"true"}, false, true}, R"({"series":"s","bot":true})") == "skipped where");
  CHECK(with({source("error"), {}, true}, R"({"series":"s","error":null})") == "s|now");
  CHECK(with({source("@header.type"), {"hit"}}, "\x01 not JSON") == "skipped where");
}

}  // namespace
}  // namespace freshet::stream::testing
