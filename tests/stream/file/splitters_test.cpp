#include <doctest/doctest.h>

#include "stream/file/cell_splitter.hpp"
#include "stream/file/json_splitter.hpp"
#include "tests/stream/file/files.hpp"

namespace freshet::stream::testing {
namespace {

std::string values_in(TextWindow& window) {
  std::string values;
  for (JsonSplitter splitter(window); splitter.next();)
    values += fmt::format("{}<{}>", splitter.line(), splitter.value());
  return values;
}

std::string cells_in(TextWindow& window) {
  std::string rows;
  for (CellSplitter splitter(window, "::"); splitter.next();) {
    rows += fmt::format("{}<{}>", splitter.line(), fmt::join(splitter.cells(), "|"));
  }
  return rows;
}

/// Checks what `split` makes of the text, with the end of a file's first block falling on each of its bytes.
void check_at_every_cut(std::string (*split)(TextWindow&), const std::string& text,
                        const std::string& expected) {
  const ScratchFile long_file(std::string(kMaxEventBytes, ' '));
  const std::size_t block_bytes = TextWindow(InputFile(long_file.path()), "UTF-8").view().size();
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    const ScratchFile file(std::string(block_bytes - cut, ' ') + text);
    TextWindow window(InputFile(file.path()), "UTF-8");
    CAPTURE(cut);
    REQUIRE(split(window) == expected);
  }
}

TEST_CASE("rows do not depend on where a block ends") {
  check_at_every_cut(cells_in, "a::b:c\r\n\"x::\"\"y\"\"\" ::\"two\nlines\"::\r\r\n\"open::z\n\"q\"::end",
                     "1<a|b:c>2<x::\"y\"|two\nlines|>5<\"open|z>6<q|end>");
}

TEST_CASE("JSON values do not depend on where a block ends") {
  check_at_every_cut(
      values_in, "{\"a\":1}\r\n{\"b\":\n{\"c\":\"}\\\"\"}\n{\"d\":\"cut\nnull\r{\n \"e\":{}\n}{}",
      "1<{\"a\":1}>2<{\"b\":>3<{\"c\":\"}\\\"\"}>4<{\"d\":\"cut>5<null>6<{\n \"e\":{}\n}>8<{}>");
  check_at_every_cut(values_in, "[{\"a\":[1,{}]},\n\"],\",7,\n{\"b\":[\n{}]}\n]\n[{}]",
                     "1<{\"a\":[1,{}]}>2<\"],\">2<7>3<{\"b\":[\n{}]}>6<{}>");
}

TEST_CASE("a body is one object, an array or JSON Lines") {
  const auto posted = [](std::string_view body) {
    Decoder decoder(kPlay, {});
    std::string rows;
    read_body(body, decoder, kNowMs, [&](const Reading& reading, const Place& place) {
      rows += fmt::format("{}<{}>", place.index, reading.cause.empty() ? summary(reading) : place.original);
    });
    return rows;
  };
  CHECK(posted("{\n  \"user\": 1,\n  \"item\": 2\n}") == "0<1|2|now>");
  CHECK(posted(R"([{"user":1,"item":2}, 5, {"user":3,"item":4}])") == "0<1|2|now>1<5>2<3|4|now>");
  CHECK(posted("{\"user\":\n\n{\"user\":3,\"item\":4}\nuser,item\n") ==
        "0<{\"user\":>1<3|4|now>2<user,item>");
  CHECK(posted(" [ ] ").empty());
  CHECK(posted("").empty());
  CHECK_THROWS_WITH_AS(posted(R"([{"user":1,"item":2},)"), doctest::Contains("array is not closed"),
                       InputError);
}

}  // namespace
}  // namespace freshet::stream::testing
