#include "daemon/engine/journal/canonical_event.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "common/event_codec.hpp"
#include "daemon/engine/spec/input_block.hpp"
#include "tests/stream/input/shapes.hpp"

namespace freshet::engine {
namespace {

using stream::testing::kListen;
using stream::testing::summary;

std::string canonical_text(const stream::Reading& event, const EventShape& shape) {
  JsonWriter writer;
  write_canonical(writer, shape, event);
  return std::string(writer.view());
}

TEST_CASE("the canonical form has the extras last, in the order declared") {
  const auto rewritten = [](std::string_view json, const EventShape& shape) {
    return canonical_text(stream::Decoder(shape, {}).decode({.value = json}), shape);
  };
  CHECK(rewritten(R"({"event_id":"e","ts":1709285400,"stars":4.5,"item":2,"user":1})",
                  stream::testing::kRating) ==
        R"({"user":"1","item":"2","rating":4.5,"ts":1709285400000,"event_id":"e"})");
  CHECK(rewritten(R"({"skipped":"no","duration":30,"event_id":"e","ts":1709285400,"item":2,"user":1})",
                  kListen) ==
        R"({"user":"1","item":"2","ts":1709285400000,"event_id":"e","ms_played":30,"skipped":false})");
}

TEST_CASE("extras come back unchanged from the canonical form and from the codec") {
  const Extra<std::string_view> session(kListen, "session");
  const Extra<double> ms_played(kListen, "ms_played");
  const Extra<bool> skipped(kListen, "skipped");
  const std::vector<std::string> texts{
      "", "s", "7.0", "true", "a\"b\\\n", "Björk", std::string(kMaxExtraTextBytes, 'x')};
  std::mt19937 random(1);
  stream::Decoder decoder(kListen, canonical_input());
  for (int round = 0; round < 5000; ++round) {
    const auto whole = static_cast<double>(random() % 100'000);
    const std::array numbers{std::nan(""),       -0.0,           whole, whole / 8, -whole / 7,
                             std::pow(whole, 9), 1 / (whole + 1)};
    ExtrasWriter extras;
    extras.add(session, texts[random() % texts.size()]).add(ms_played, numbers[random() % numbers.size()]);
    if (random() % 2 == 0) extras.add(skipped, random() % 2 == 0);
    stream::Reading event{
        {.key = "u", .item = "i", .ts_ms = stream::testing::kMorningMs, .extras = extras.view()}};

    std::string bytes(event_codec::encoded_size(event), '\0');
    event_codec::encode(event, bytes.data());
    std::string_view rest = bytes;
    stream::Reading stored;
    REQUIRE(event_codec::decode(rest, stored));
    REQUIRE(rest.empty());
    REQUIRE(summary(stored) == summary(event));

    if (random() % 2 == 0) event.event_id = "e";
    // A space in front sends it through the parser instead of the fast path.
    for (const std::string& json : {canonical_text(event, kListen), " " + canonical_text(event, kListen)}) {
      const stream::Reading& read = decoder.decode({.value = json});
      REQUIRE(summary(read) == summary(event));
      REQUIRE(read.extras == event.extras);
    }
  }
}

TEST_CASE("an input block maps extras by their names") {
  const Json block = Json::parse(R"({"fields": {"ms_played": "/player/ms", "skipped": []}})");
  const stream::InputSettings input = read_input_block(block, "input", kListen);
  CHECK(write_input_block(input, kListen) == block);
  CHECK(stream::testing::decoded(R"({"user":1,"item":2,"player":{"ms":3},"skipped":true})", kListen, input) ==
        "1|2|now|1=3");
}

}  // namespace
}  // namespace freshet::engine
