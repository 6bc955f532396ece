#include <doctest/doctest.h>
#include <malloc.h>

#include <algorithm>
#include <deque>
#include <random>
#include <utility>

#include "stream/file/named_rows.hpp"
#include "tests/stream/file/files.hpp"

namespace freshet::stream::testing {
namespace {

using namespace std::string_literals;

/// "user,item\nu,s\n", as gzip writes it.
std::string gzipped_play() {
  return "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x2B\x2D\x4E\x2D\xD2\xC9\x2C"
         "\x49\xCD\xE5\x2A\xD5\x29\xE6\x02\x00\x22\x44\x68\x8D\x0E\x00\x00\x00"s;
}

TEST_CASE("an empty file has no rows, and a missing one is an error") {
  for (const char* text : {"", "\n \n", "[]", "user,item,rating\n"}) CHECK(read_all(text).empty());
  CHECK_THROWS_WITH_AS(EventFiles({"/no/such/file"}, kRating, {}, 0),
                       doctest::Contains("/no/such/file: cannot open it"), InputError);
  CHECK_THROWS_WITH_AS(EventFiles({FRESHET_SOURCE_DIR}, kRating, {}, 0), doctest::Contains("Is a directory"),
                       InputError);
}

TEST_CASE("gzip and other encodings are read, and other formats named") {
  CHECK(read_all(gzipped_play(), kPlay) == "u|s|now");
  CHECK(read_all(gzipped_play().substr(0, 30), kPlay) == Mentions("damaged or cut short"));
  CHECK(read_all("user,item\nu,Caf\xE9\n", kPlay, {.encoding = "windows-1252"}) == "u|Café|now");
  CHECK(read_all("user,item\nu,Caf\xE9\n", kPlay, {.encoding = "ASCII"}) ==
        Mentions("line 2: the text does not fit"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : "user\titem\nu\ts\n"s) utf16 += {c, '\0'};
  CHECK(read_all(utf16, kPlay) == Mentions("input.encoding"));
  CHECK(read_all(utf16, kPlay, {.encoding = "UTF-16"}) == "u|s|now");
  CHECK(read_all("PK\x03\x04") == Mentions("Excel"));
}

TEST_CASE("a pipe is read in time order too") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const std::string text = "user,item,ts\nb,s,1709285401\na,s,1709285400\n";
  REQUIRE(write(ends[1], text.data(), text.size()) == std::ssize(text));
  close(ends[1]);
  std::string users;
  read_files({fmt::format("/dev/fd/{}", ends[0])}, kPlay, {}, Order::time, 0,
             [&](const Reading& reading, const Place&) { users += reading.key; });
  close(ends[0]);
  CHECK(users == "ab");
}

TEST_CASE("in a JSON file, a null time is a hole, and the order is not fooled by a nested ts") {
  CHECK(read_all("// note\n{\"user\":1,\"item\":2,\"ts\":null}\n", kPlay) ==
        Mentions("; missing: ts is null"));
  CHECK(read_all(R"({"user":1,"item":2,"ts":1709285401,"x":{"ts":1709285400}}
{"user":3,"item":4,"ts":1709285400,"x":{"ts":1709285401}})",
                 kPlay, {}, Order::time) == "3|4|0; 1|2|1");
}

TEST_CASE("any mix of sorted and unsorted files comes out as a stable sort would give it") {
  using Row = std::tuple<std::int64_t, std::size_t, std::int64_t, std::string>;
  std::mt19937 random(1);
  for (const std::size_t file_count : {1, 2, 3, 700}) {
    std::deque<ScratchFile> files;
    std::vector<std::string> paths;
    std::vector<Row> expected;
    for (std::size_t file = 0; file < file_count; ++file) {
      std::vector<std::int64_t> times(random() % (20'000 / file_count));
      for (std::int64_t& time : times) time = kMorningMs + static_cast<std::int64_t>(random() % 500);
      if (file % 3 != 0) std::ranges::sort(times);
      const bool json = file % 2 == 1;
      std::string text = json ? "\n" : "user,item,rating,ts,event_id\n";
      std::int64_t line = 1;
      for (const std::int64_t time : times) {
        const std::string item(1 + random() % 200, 'm');
        ++line;
        text += json ? fmt::format(R"({{"user":{0},"item":"{1}","rating":{0},"ts":{2},"event_id":"e"}})"
                                   "\n",
                                   line, item, time)
                     : fmt::format("{0},{1},{0},{2},e\n", line, item, time);
        expected.emplace_back(time, file, line,
                              summary({{std::to_string(line), item, static_cast<double>(line), time},
                                       Reading::Verdict::event,
                                       "e"}));
      }
      paths.push_back(files.emplace_back(text).path());
    }
    std::ranges::sort(expected);
    std::vector<Row> read;
    double progress = 0;
    read_files(paths, kRating, {}, Order::time, kNowMs, [&](const Reading& reading, const Place& place) {
      read.emplace_back(reading.ts_ms, place.file, place.line, summary(reading));
      REQUIRE(place.index == place.line - 2);
      REQUIRE(place.progress > std::exchange(progress, place.progress));
    });
    CHECK((read == expected));
    CHECK(progress == doctest::Approx(1));
  }
}

TEST_CASE("a sorted file is not held in memory") {
  std::string text = "user,item,ts\n";
  for (int row = 0; row < 200'000; ++row) text += fmt::format("user{0},song{0},{1}\n", row, kMorningMs + row);
  const ScratchFile file(text);
  const auto allocated = [] { return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const std::int64_t before = allocated();
  std::int64_t halfway = -1;
  read_files({file.path()}, kPlay, {}, Order::time, 0, [&](const Reading&, const Place& place) {
    if (place.index == 100'000) halfway = allocated();
  });
  CHECK(halfway >= before);
  CHECK(halfway - before < 1'000'000);
}

TEST_CASE("any table or JSON file can be read as named text") {
  const auto titles = [](std::string_view contents, const std::string& encoding = "UTF-8") {
    const ScratchFile file(contents);
    std::string rows;
    read_named_rows(file.path(), {{"item", {"movieid"}}, {"title", {}, true}, {"tags", {"genres"}, true}},
                    encoding, [&](std::span<const std::string_view> cells, std::int64_t) {
                      rows += fmt::format("<{}>", fmt::join(cells, "/"));
                    });
    return rows;
  };
  const std::string expected = "<1/Up, Up: Away/Comedy|Family><2/Café/>";
  CHECK(titles("movieId,genres,title\n1,Comedy|Family,\"Up, Up: Away\"\n2,,Café\n") == expected);
  CHECK(titles("1::Up, Up: Away::Comedy|Family\n2::Caf\xE9::\n", "latin1") == expected);
  CHECK(
      titles(
          R"([{"item":1,"title":"Up, Up: Away","tags":["Comedy","Family"]},{"title":"Café","item":"2"}])") ==
      expected);
  CHECK_THROWS_WITH_AS(titles("1::Caf\xE9::\n"), doctest::Contains("line 1: title is 'Caf\\xE9'"),
                       InputError);
  CHECK_THROWS_WITH_AS(titles("key,title\n1,Up\n"), doctest::Contains("item is missing"), InputError);
}

TEST_CASE("sorting keeps the places of many events on one line") {
  constexpr int kEvents = 300;
  std::vector<std::string> events;
  events.reserve(kEvents);
  for (int age_s = 0; age_s < kEvents; ++age_s)
    events.push_back(
        fmt::format(R"({{"user":"u","item":"i","ts":{}}})", kMorningMs - std::int64_t{1000} * age_s));
  const ScratchFile file(fmt::format("[{}]", fmt::join(events, ",")));
  std::int64_t left = kEvents;
  read_files({file.path()}, kPlay, {}, Order::time, kNowMs, [&](const Reading&, const Place& place) {
    CHECK(place.line == 1);
    CHECK(place.index == --left);
  });
  CHECK(left == 0);
}

}  // namespace
}  // namespace freshet::stream::testing
