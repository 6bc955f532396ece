#include "common/extras.hpp"

#include <doctest/doctest.h>

#include <random>

#include "stream/input/canonical_form.hpp"
#include "tests/stream/file/files.hpp"

namespace freshet::stream::testing {
namespace {

constexpr std::size_t kSessionField = kFirstExtraField;
constexpr std::size_t kMsPlayedField = kFirstExtraField + 1;
constexpr std::size_t kSkippedField = kFirstExtraField + 2;

/// A listen with these further members, as it is read.
std::string listen_with(std::string_view members, const InputSettings& settings = {},
                        const EventShape& shape = kListen) {
  return decoded(fmt::format(R"({{"user":"u","item":"i",{}}})", members), shape, settings);
}

TEST_CASE("a model reads the extras that were written, by name and type") {
  const Extra<std::string_view> session(kListen, "session");
  const Extra<double> ms_played(kListen, "ms_played");
  const Extra<bool> skipped(kListen, "skipped");
  ExtrasWriter writer;
  Event event;
  CHECK(session.of(event) == std::nullopt);
  event.extras = writer.add(session, "ab").add(ms_played, 2).add(skipped, false).view();
  CHECK(session.of(event) == "ab");
  CHECK(ms_played.of(event) == 2);
  CHECK(skipped.of(event) == false);
  // Journals hold these bytes.
  CHECK(event.extras == std::string_view("\x03\x02\0ab\x06\0\0\0\0\0\0\0\x40\x08", 15));

  CHECK_THROWS_AS(writer.add(skipped, true), std::invalid_argument);
  writer.clear();
  CHECK(writer.add(session, "").add(ms_played, NAN).view().empty());
  CHECK_THROWS_AS(writer.add(session, std::string(kMaxExtraTextBytes + 1, 'a')), std::invalid_argument);
  CHECK_THROWS_AS(writer.add(ms_played, INFINITY), std::invalid_argument);
  CHECK_THROWS_AS(Extra<bool>(kListen, "session"), std::invalid_argument);
  CHECK_THROWS_AS(Extra<bool>(kListen, "liked"), std::invalid_argument);
}

TEST_CASE("a shape reads the extras of one with more or fewer fields") {
  EventShape later = kListen;
  later.extras.push_back({"artist", ExtraType::text});
  const Extra<std::string_view> artist(later, "artist");
  const Extra<bool> skipped(kListen, "skipped");
  ExtrasWriter writer;
  Event event;
  event.extras = writer.add(artist, "Ann").add(skipped, true).view();
  std::string names;
  for_each_extra(kListen, event, [&](std::string_view name, const ExtraValue&) { names += name; });
  CHECK(names == "skipped");
  CHECK(artist.of(event) == "Ann");
}

TEST_CASE("damaged extras give no value that lies outside them or is not finite") {
  std::mt19937 random(1);
  const Extra<std::string_view> session(kListen, "session");
  const Extra<double> ms_played(kListen, "ms_played");
  ExtrasWriter writer;
  const std::string_view whole = writer.add(session, "abc").add(ms_played, 1.5).view();
  for (int round = 0; round < 20'000; ++round) {
    std::vector<char> bytes(whole.begin(), whole.end() - random() % 3 * (random() % 7));
    bytes[random() % bytes.size()] = static_cast<char>(random());
    Event event;
    event.extras = {bytes.data(), bytes.size()};
    if (const auto text = session.of(event)) REQUIRE(text->end() <= event.extras.end());
    REQUIRE(std::isfinite(ms_played.of(event).value_or(0)));
  }
}

TEST_CASE("a shape with too many extras, or two fields of one name, is refused") {
  EventShape shape = kListen;
  shape.extras.push_back({"eventId", ExtraType::text});
  CHECK_THROWS_WITH(Decoder(shape, {}), "two fields are called 'eventId'");
  shape.extras.clear();
  while (shape.extras.size() < kMaxExtras)
    shape.extras.push_back({fmt::format("f{}", shape.extras.size()), ExtraType::flag});
  CHECK(listen_with(R"("f15":true)", {}, shape) == "u|i|now|15=true");
  shape.extras.push_back({"more", ExtraType::flag});
  CHECK_THROWS_WITH(Decoder(shape, {}), "there are too many extra fields");
}

TEST_CASE("a record's extras are found by their usual names") {
  CHECK(listen_with(R"("Skipped":"yes","msPlayed":"1 200.5","visit":7)") == "u|i|now|0=7|1=1200.5|2=true");
  CHECK(listen_with(R"("duration":1,"ms_played":2,"skipped":0)") == "u|i|now|1=2|2=false");
  CHECK(listen_with(R"("duration":1,"ms_played":null,"session":"","skipped":null)") == "u|i|now|1=1");
  CHECK(decoded(R"({"op":"c","skipped":true,"after":{"user":1,"item":2,"duration":3}})", kListen) ==
        "1|2|now|1=3");
  CHECK(decoded(R"({"schema":{"fields":[{"field":"ms_played","name":"a.Decimal","parameters":{"scale":"1"}}]},
                    "payload":{"user":1,"item":2,"ms_played":"LQ=="}})",
                kListen) == "1|2|now|1=4.5");
}

TEST_CASE("an extra takes no name from another field") {
  CHECK(decoded(R"({"session":"s","item":"i"})", kListen) == "s|i|now|0=s");
  CHECK(listen_with(R"("session":"s")") == "u|i|now|0=s");
  CHECK(read_all("session,item\ns,i\n", kListen) == "s|i|now|0=s");
  CHECK(read_all("u,skipped,1709285400\nu,session,1709285401\n", kListen) == "u|skipped|0; u|session|1");
}

TEST_CASE("one record's extras do not reach the next") {
  CHECK(read_all(R"({"user":"u","item":"i","ts":1709285400000,"session":"s","skipped":true}
{"user":"u","item":"i","ts":1709285400000,"skipped":false}
{"user":"u","item":"i","ts":1709285400000}
{"item":"i","user":"u","visit":"v","duration":1}
{"item":"i","user":"u","skipped":1}
{"item":"i","user":"u"})",
                 kListen) ==
        "u|i|0|0=s|2=true; u|i|0|2=false; u|i|0; u|i|now|0=v|1=1; u|i|now|2=true; u|i|now");
}

TEST_CASE("extras can be mapped, and turned off") {
  InputSettings settings = mapping(kMsPlayedField, "/player/ms", mapping(kSkippedField, Mapping{}));
  settings = mapping(kSessionField, {{{source("device"), source("day")}, "/"}}, settings);
  CHECK(listen_with(R"("player":{"ms":5},"ms_played":6,"skipped":[],"device":"a","day":3)", settings) ==
        "u|i|now|0=a/3|1=5");
  CHECK(listen_with(R"("session":"s")", settings) == "u|i|now");
  CHECK(read_all("user,item,ms\nu,i,5\n", kListen, mapping(kMsPlayedField, "ms")) == "u|i|now|1=5");
  CHECK(read_all("user,item\nu,i\n", kListen, mapping(kMsPlayedField, "ms")) ==
        Mentions("no column 'ms', which input.fields.ms_played names"));
}

TEST_CASE("a faulty extra is passed over if it only has the name, and rejected if it is mapped") {
  for (const char* member : {R"("skipped":"maybe")", R"("duration":"3:20")", R"("session":{"a":1})",
                             R"("session":1.5)", R"("session":[])"})
    CHECK(listen_with(member) == "u|i|now");
  CHECK(listen_with(R"("session":false,"skipped":true)") == "u|i|now|2=true");
  CHECK(listen_with(R"("session":[{"name":"a"},{"name":"b"}])") == "u|i|now|0=a");

  const InputSettings mapped = mapping(
      kSessionField, "session", mapping(kMsPlayedField, "duration", mapping(kSkippedField, "skipped")));
  CHECK(listen_with(R"("skipped":"maybe")", mapped) ==
        "flag: skipped is 'maybe', but a flag is true or false, yes or no, or 1 or 0");
  CHECK(listen_with(R"("duration":"3:20")", mapped) ==
        Mentions("number: ms_played ('duration') is '3:20', which is not"));
  CHECK(listen_with(R"("session":{"a":1})", mapped) == Mentions("id: session is an object"));
  CHECK(listen_with(fmt::format(R"("session":"{:a<513}")", ""), mapped) == Mentions("which has 513 bytes"));
}

TEST_CASE("a required extra must be there") {
  EventShape shape = kListen;
  shape.extras[1].optional = false;
  CHECK(listen_with(R"("duration":0)", {}, shape) == "u|i|now|1=0");
  CHECK(listen_with(R"("ts":1709285400000)", {}, shape) ==
        Mentions("missing: ms_played is missing; input.fields.ms_played"));
  CHECK(read_all("user,item\nu,i\n", shape) == Mentions("no column for ms_played"));
  CHECK(read_all("user,item,duration\nu,i,\n", shape) == "missing: ms_played ('duration') is empty");
}

TEST_CASE("the canonical form takes the fast path with any of its extras") {
  const CanonicalForm form(kListen);
  const auto matches = [&](std::string_view rest) {
    Fields fields;
    return form.match(fmt::format(R"({{"user":"u","item":"i","ts":1709285400000,{})", rest), fields);
  };
  for (const char* rest : {R"("event_id":"e","session":"s","ms_played":1.5,"skipped":false})",
                           R"("skipped": true})", R"("session":"s", "skipped":true})"})
    CHECK(matches(rest));
  for (const char* rest : {R"(})", R"("skipped":truer})", R"("skipped":true,})", R"("session":"s"} x)",
                           R"("skipped":true,"session":"s"})", R"("session":"s","event_id":"e"})"})
    CHECK_FALSE(matches(rest));
}

TEST_CASE("a table's extras are read as spreadsheets write them") {
  CHECK(read_all("User;Track;Skipped;MS played\nu;a;TRUE;1.200\nu;b;Falsch;2,5\nu;c;x;\nu;d;;3\nu;e;0.0\n",
                 kListen) ==
        "u|a|now|1=1200|2=true; u|b|now|1=2.5|2=false; u|c|now|2=true; u|d|now|1=3; u|e|now|2=false");
  CHECK(read_all("user;item;duration\nu;a;1,200\n", kListen) == Mentions("no row settles the decimal mark"));
  CHECK(read_all("user;item;visit\nu;a;1,200\n", kListen) == "u|a|now|0=1,200");
}

TEST_CASE("findings say where the extras are") {
  const ScratchFile file("user,item,Duration\nu,i,1\n");
  const InputSettings found = EventFiles({file.path()}, kListen, {}, kNowMs).findings(0).settings;
  CHECK(found.fields[kMsPlayedField].value_or(Mapping{}).at(0).parts.at(0).spelling == "Duration");
  CHECK_FALSE(found.fields[kSessionField]);
}

TEST_CASE("sorting a file keeps each event's extras, line and index") {
  std::mt19937 random(1);
  std::string table = "user,item,ts,event_id,session,ms_played,skipped\n";
  for (int row = 0; row < 2000; ++row) {
    const auto perhaps = [&](const std::string& cell) { return random() % 2 == 0 ? cell : ""; };
    table += fmt::format("u,i,{},{},", 1'709'285'400 + row * 7 % 2000, perhaps("e"));
    table += perhaps(std::string(1 + random() % kMaxIdBytes, 's')) + ",";
    table += perhaps(std::to_string(row)) + ",";
    table += perhaps("yes") + "\n";
  }
  const ScratchFile file(table);
  const auto events_in = [&](Order order) {
    std::vector<std::tuple<std::int64_t, std::int64_t, std::int64_t, std::string>> events;
    read_files({file.path()}, kListen, {}, order, kNowMs, [&](const Reading& event, const Place& place) {
      events.emplace_back(event.ts_ms, place.line, place.index, summary(event));
    });
    return events;
  };
  auto given = events_in(Order::input);
  std::ranges::sort(given);
  CHECK(given.size() == 2000);
  CHECK(events_in(Order::time) == given);
}

}  // namespace
}  // namespace freshet::stream::testing
