#include <doctest/doctest.h>

#include <random>

#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {
namespace {

using namespace std::string_literals;

std::string with_user(std::string_view user) {
  return decoded(fmt::format(R"({{"user":{},"item":"m"}})", user), kPlay);
}

std::string with_rating(std::string_view rating) {
  return decoded(fmt::format(R"({{"user":"u","item":"m","rating":{}}})", rating));
}

TEST_CASE("the canonical forms are read") {
  CHECK(decoded(R"({"user":"u1","item":"m9","rating":4.5,"ts":1709285400000})") == "u1|m9|4.5|0");
  CHECK(decoded(R"({"series":"eu","value":-120,"ts":1709285401000})", kTraffic) == "eu|-120|1");
  CHECK(decoded(R"({"user": "u1", "item": "s3", "ts": 1709285400, "event_id": "e"})", kPlay) == "u1|s3|0|e");
  CHECK(decoded(R"({"series":"eu"})", kTraffic) == "eu|now");
}

TEST_CASE("fields go by their usual names, the likeliest first") {
  CHECK(decoded(R"({"Title":"Up","movie_id":3,"User ID":7,"STARS":"4","@timestamp":1709285400})") ==
        "7|3|4|0");
  CHECK(decoded(R"({"user":"a","User":"b","movieId":null,"title":"Up","rating":1})") == "a|Up|1|now");
  CHECK(decoded(R"({"who":7,"item":3,"rating":1})") ==
        "missing: user is missing; input.fields.user can say where it is (the event has 'who', 'item', "
        "'rating')");
  CHECK(decoded(R"({"value":3})", kTraffic) == Mentions("series is missing"));
}

TEST_CASE("ids keep every digit, or are refused") {
  for (const char* digits : {"7", "-7", "9007199254740993", "18446744073709551615", "18446744073709551616",
                             "-9223372036854775809", "123456789012345678901234567890"}) {
    CHECK(with_user(digits) == digits + "|m|now"s);
  }
  CHECK(with_user("7.0") == "7|m|now");
  CHECK(with_user(R"("7.0")") == "7.0|m|now");
  CHECK(with_user(R"("007")") == "007|m|now");
  CHECK(with_user(R"({"$oid":"65e1"})") == "65e1|m|now");
  CHECK(with_user(R"("Bj\u00f6rk \"x\"")") == "Björk \"x\"|m|now");
  CHECK(with_user("9007199254740993.0") == Mentions("lost digits"));
  for (const char* wrong : {"7.5", "true", "[7]", "{}", "NaN"})
    CHECK(with_user(wrong) == Mentions("id: user is"));
  CHECK(with_user(R"("")") == Mentions("missing: user is empty"));
  CHECK(with_user(R"("a\u0000")") == R"(id: user is 'a\x00', which holds a NUL byte)");
  const std::string longest(kMaxIdBytes, 'x');
  CHECK(with_user('"' + longest + '"') == longest + "|m|now");
  CHECK(with_user('"' + longest + "x\"") == Mentions("513 bytes; the limit is 512"));
}

TEST_CASE("a value is a finite number") {
  CHECK(with_rating(R"(" 1.234 ")") == "u|m|1.234|now");
  CHECK(with_rating("1e30") == "u|m|1e+30|now");
  CHECK(with_rating("100000000000000000000") == "u|m|1e+20|now");
  for (const char* wrong : {"NaN", "-Infinity", "1e999", R"("NaN")", R"("inf")", R"("n/a")", "true", "[4]"}) {
    CHECK(with_rating(wrong) == Mentions("not a finite number"));
  }
  CHECK(with_rating("null") == Mentions("rating is null"));
  CHECK(with_rating(R"("1,234")") == Mentions("input.decimal_mark"));
  CHECK(with_rating(R"(4,"other":NaN,"text":"NaN \" 123456789012345678901")") == "u|m|4|now");
}

TEST_CASE("a time that is there but unreadable is never the record's") {
  CHECK(decoded(R"({"series":"s","ts":"soon"})", kTraffic) == Mentions("time: ts is 'soon'"));
  CHECK(decoded(R"({"series":"s","ts":""})", kTraffic) == Mentions("ts is empty"));
  CHECK(decoded(R"({"series":"s","date":"13/03/2024"})", kTraffic) == Mentions("input.time_format"));
  CHECK(decoded(R"({"series":"s","ts":null})", kTraffic) == "s|now");
  CHECK(decoded(R"({"series":"s"})", kTraffic, mapping(kTimeField, "/at")) ==
        Mentions("ts ('/at') is missing"));
  CHECK(summary(Decoder(kTraffic, {}).decode({.value = R"({"series":"s"})"})) == Mentions("ts is missing"));
}

TEST_CASE("what is not a JSON object is skipped or named") {
  CHECK(decoded("") == "skipped tombstone");
  CHECK(decoded(" null ") == "skipped tombstone");
  CHECK(decoded(R"({"user":)") == R"(json: not valid JSON: '{"user":')");
  CHECK(decoded("[1]") == Mentions("an event is a JSON object"));
  CHECK(decoded("\0\0\0\0\x07\x04u1\x02"s) == Mentions("Avro or Protobuf from a Schema Registry"));
  CHECK(decoded("\x0A\x02u1\x12") == Mentions("Avro or Protobuf"));
  CHECK(decoded("\0\0\0\0\x07{\"user\":1,\"item\":2}"s, kPlay) == "1|2|now");
}

TEST_CASE("text is UTF-8 unless the settings say otherwise") {
  const std::string latin1 = "{\"user\":1,\"item\":\"Caf\xE9\"}";
  CHECK(decoded(latin1, kPlay) == Mentions("input.encoding"));
  CHECK(decoded(latin1, kPlay, {.encoding = "latin1"}) == "1|Café|now");
  CHECK(decoded(latin1, kPlay, {.encoding = "ASCII"}) == Mentions("does not fit input.encoding"));
}

TEST_CASE("size and depth have limits") {
  const auto nested = [](std::size_t depth) {
    return with_rating("1,\"x\":" + std::string(depth - 1, '[') + "0" + std::string(depth - 1, ']'));
  };
  CHECK(nested(kMaxEventDepth) == "u|m|1|now");
  CHECK(nested(kMaxEventDepth + 1) == Mentions("depth:"));
  std::string json = R"({"user":1,"item":2})";
  json.resize(kMaxEventBytes, ' ');
  CHECK(decoded(json, kPlay) == "1|2|now");
  CHECK(decoded(json + " ", kPlay) == Mentions("size:"));
}

TEST_CASE("a result depends neither on earlier records nor on the quick way through the canonical form") {
  const std::string original = R"({"user":"u1","item":"m9","rating":4.25,"ts":1709285400000,"event_id":"e"})";
  constexpr std::string_view kTypos = "{}\":, \\0.-e9u\x01\xC3";
  std::mt19937 random(1);
  Decoder used(kRating, {});
  int events = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string json = original;
    const std::size_t at = random() % json.size();
    json.replace(at, random() % 3, random() % 2, kTypos[random() % kTypos.size()]);
    const Reading& reading = used.decode({.value = json, .timestamp_ms = kNowMs});
    const std::string parsed = decoded(" " + json);
    CAPTURE(json);
    if (reading.verdict == Reading::Verdict::event) {
      REQUIRE(summary(reading) == parsed);
      ++events;
    } else {
      REQUIRE(parsed.starts_with(reading.cause));
    }
  }
  CHECK(events > 1000);
}

TEST_CASE("a record with neither series nor value is one to count") {
  const std::string request = R"({"path":"/","time_local":"01/Mar/2024:10:30:00 +0100"})";
  CHECK(decoded(request, kTraffic) == "events|0");
  CHECK(decoded(request, kTraffic, mapping(kKeyField, "/host")) == Mentions("series ('/host') is missing"));
}

TEST_CASE("a rejected record keeps its key, if that is a valid id") {
  Decoder decoder(kRating, {});
  const auto key_of_rejected = [&](std::string_view json) {
    const Reading& reading = decoder.decode({.value = json});
    CHECK(reading.verdict == Reading::Verdict::rejected);
    CHECK(reading.item.empty());
    return std::string(reading.key);
  };
  CHECK(key_of_rejected(R"({"user":"a","item":"i","rating":"good"})") == "a");
  CHECK(key_of_rejected(R"({"user":7,"item":"i"})") == "7");
  CHECK(key_of_rejected(R"({"user":"b","item":"i","rating":4,"ts":"soon"})") == "b");
  for (const char* json : {R"({"user":"c",)", R"({"item":"i","rating":4})",
                           R"({"user":"a\u0000","item":"i"})", R"({"user":1.5})"})
    CHECK(key_of_rejected(json).empty());
}

}  // namespace
}  // namespace freshet::stream::testing
