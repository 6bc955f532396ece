#include "stream/input/row_decoder.hpp"

#include <doctest/doctest.h>

namespace freshet::stream {

TEST_CASE("a tombstone names its row by any usual form of key") {
  const EventShape shape{{"item", {"id"}}, {}, {}, {{"gone", ExtraType::flag}}, "gone"};
  RowDecoder decoder(shape, {});
  for (const char* key :
       {"7", R"("7")", R"({"id":7})", R"({"product":"7"})", "Struct{id=7}",
        R"({"schema":{"type":"string"},"payload":"7"})", R"({"schema":{},"payload":{"id":7}})"}) {
    INFO(key);
    const auto row = decoder.decode({.key = key});
    REQUIRE(row.has_value());
    CHECK(row->meaning == RowDecoder::Row::Meaning::deleted);
    CHECK(row->id == "7");
  }
}

}  // namespace freshet::stream
