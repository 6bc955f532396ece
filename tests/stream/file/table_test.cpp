#include <doctest/doctest.h>

#include "tests/stream/file/files.hpp"

namespace freshet::stream::testing {
namespace {

using namespace std::string_literals;

TEST_CASE("one table in many dialects") {
  for (const std::string text : {
           "user,item,rating,ts\n7,31,4.5,1709285400\n8,32,3,1709285460",
           "user,item,rating,ts\r\n7,31,4.5,1709285400\r\n\r\n  \r8,32,3,1709285460\r",
           "\xEF\xBB\xBFsep=;\nRatings, March;;;\nTime;2024\n\nUser ID;Movie "
           "ID;Stars;Time\n7;31;4,5;2024-03-01 09:30\n;;;\n8;32;3;2024-03-01 09:31\n",
           "ts|rating|note|item|user|\n1709285400|4.5|a, b|31|7|\n1709285460|3||32|8|\n",
           "\"user\", \"item\", \"rating\", \"ts\"\n\"7\", \"31\", \"4,5\", \"1709285400\"\n 8 , 32 , 3 , "
           "1709285460 \n",
           ",user,item,rating,ts\n0,7.0,31.0,4.5,1709285400.0\n,user,item,rating,ts\n1,8.0,32.0,3.0,"
           "1709285460.0\n",
           "7::31::4.5::1709285400\n8::32::3::1709285460\n",
           "7\t31\t4.5\t1709285400\n8\t32\t3\t1709285460\n",
           "7;31;4,5;1709285400\n8;32;3,0;1709285460\n",
           "user,item,rating,Date,Time\n7,31,4.5,2024-03-01,09:30\n8,32,3,2024-03-01,09:31\n",
           "user,item,rating,when\n7,31,4.5,2024-03-01 09:30\n8,32,3,2024-03-01 09:31\n",
       }) {
    CAPTURE(text);
    CHECK(read_all(text) == "7|31|4.5|0; 8|32|3|60");
  }
  CHECK(read_all("4.5 7 31\n", kRating, {.delimiter = " ", .columns = {"rating", "user", "item"}}) ==
        "7|31|4.5|now");
}

TEST_CASE("quotes") {
  const auto item = [](const std::string& cell) {
    return read_all("user,item\nu," + cell + "\nv,next\n", kPlay);
  };
  CHECK(item(R"("a, ""b""")") == R"(u|a, "b"|now; v|next|now)");
  CHECK(item("\" two\nlines\"") == "u| two\nlines|now; v|next|now");
  CHECK(item(R"(12" mix)") == R"(u|12" mix|now; v|next|now)");
  CHECK(item(R"("Heroes" (live))") == R"(u|"Heroes" (live)|now; v|next|now)");
  CHECK(item(R"("open)") == R"(row: a quote is not closed in 'u,"open'; v|next|now)");
}

TEST_CASE("a bad row is rejected alone, with its field and value") {
  const auto row = [](const std::string& text) {
    return read_all("user,item,Stars,ts\n" + text + "\n8,32,3,1709285460\n");
  };
  CHECK(row("7,31,n/a,1709285400") ==
        "number: rating ('Stars') is 'n/a', which is not a finite number; 8|32|3|60");
  CHECK(row("7,31,4.5,") == "missing: ts is empty; 8|32|3|60");
  CHECK(row("7,31") == "missing: rating ('Stars') is empty; 8|32|3|60");
  CHECK(row("7,31,4,5,1709285400") == Mentions("5 cells for 4 columns"));
  CHECK(row("1.23457E+15,31,4,1709285400") == Mentions("lost digits"));
  CHECK(row("7\0,31,4,1709285400"s) == Mentions("NUL"));
  CHECK(row("7,Caf\xE9,4,1709285400") == Mentions(R"('Caf\xE9', which is not UTF-8; set input.encoding)"));
  CHECK(row(std::string(kMaxEventBytes + 1, 'x')) ==
        "size: the row has 1048577 bytes; the limit is 1048576; 8|32|3|60");
  CHECK(row(std::string(20 * kMaxEventBytes, 'x')) == Mentions("error, line 2: this row does not end"));
}

TEST_CASE("a table without a needed column is refused as a whole") {
  CHECK(read_all("who,item,rating\na,b,1\n") ==
        Mentions("line 1: no column for user; name it in input.fields.user. The columns are 'who', 'item', "
                 "'rating'"));
  CHECK(read_all("a,b\nc,d\n", kPlay) == Mentions("input.columns"));
  CHECK(read_all("a,b\nc,d\n", kTraffic) == Mentions("no column has a usual name"));
  CHECK(read_all("user,item\na,b\n", kPlay, mapping(kTimeField, "at")) == Mentions("no column 'at'"));
  CHECK(read_all("user,item\na,b\n", kPlay, {.where = {{source("/kind"), {"x"}}}}) ==
        Mentions("input.where"));
}

TEST_CASE("mappings and conditions apply to columns") {
  InputSettings settings =
      mapping(kKeyField, mapping_to({Source::From::constant, "me"}), mapping(kTimeField, "@timestamp"));
  settings = mapping(kItemField, {{{source("/artist"), source("song name")}, " - "}}, settings);
  settings.where = {{source("kind"), {"play"}}};
  CHECK(read_all("Export\nkind;artist;Song Name;@timestamp\nplay;A;B;1709285400\nskip;;;\n", kPlay,
                 settings) == "me|A - B|0; skipped where");
}

TEST_CASE("a file without a series column is one series, named after its value column") {
  CHECK(read_all("ds,y\n1709285400,5\n1709285401,\n", kTraffic) == "y|5|0; y|1");
  CHECK(read_all("Month,Passengers\n2024-03,112\n", kTraffic) == "Passengers|112|-34200");
  CHECK(read_all("1709285400,5\n", kTraffic) == "value|5|0");
  CHECK(read_all("visits,1709285400,5\nvisits,1709285401,6\n", kTraffic) == "visits|5|0; visits|6|1");
  CHECK(read_all("timestamp\n1709285400\n", kTraffic) == "events|0");
  CHECK(read_all(R"({"ts":1709285400,"hits":5})", kTraffic) == "hits|5|0");
  CHECK(read_all("series,value\n,5\n", kTraffic) == "missing: series is empty");
}

TEST_CASE("the file settles the order of day and month, or the message asks") {
  CHECK(read_all("date,y\n01/03/2024 9:30,1\n13/03/2024 9:30,2\n", kTraffic) == "y|1|0; y|2|1036800");
  CHECK(read_all("date,y\n3/13/2024 9:30,2\n3/1/2024 9:30,1\n", kTraffic, {}, Order::time) ==
        "y|1|0; y|2|1036800");
  CHECK(read_all("date,y\n01/03/2024,1\n", kTraffic) ==
        "error, line 2: 'date' is '01/03/2024', and no row settles the order of day and month; set "
        "input.time_format to day_first or month_first");
  CHECK(read_all("date,y\n13/03/2024,1\n03/14/2024,1\n", kTraffic) == Mentions("but on line 3"));
  CHECK(read_all("Order Date,y\n3/1/24,1\n", kTraffic) == Mentions("input.time_format"));
}

TEST_CASE("the file settles the decimal mark, or the message asks") {
  CHECK(read_all("series;y\na;1.234\nb;2,5\n", kTraffic) == "a|1234|now; b|2.5|now");
  CHECK(read_all("series;y\na;1,234\nb;2.5\n", kTraffic) == "a|1234|now; b|2.5|now");
  CHECK(read_all("series,y\na,1.234\n", kTraffic) == "a|1.234|now");
  CHECK(read_all("series;y\na;1.234\n", kTraffic, {.decimal_mark = ','}) == "a|1234|now");
  for (const char* text :
       {"series;y\na;1.234\nb;5\n", "series,y\na,\"1,234\"\n", "series;y\na;1.5\nb;2,5\n"}) {
    CHECK(read_all(text, kTraffic) == Mentions("set input.decimal_mark"));
  }
}

}  // namespace
}  // namespace freshet::stream::testing
