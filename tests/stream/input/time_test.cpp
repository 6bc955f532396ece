#include <doctest/doctest.h>

#include <ctime>
#include <random>

#include "stream/input/time_reader.hpp"
#include "tests/stream/input/shapes.hpp"

namespace freshet::stream::testing {
namespace {

constexpr std::int64_t kMidnightMs = kMorningMs - 34'200'000;

TimeReader::Result read_time(std::string_view text, const std::string& format = "",
                             const std::string& zone = "UTC") {
  return TimeReader(format, zone).read({.type = Value::Type::text, .text = text});
}

bool fails_as(std::string_view text, TimeProblem problem, const std::string& format = "") {
  return read_time(text, format) == tl::unexpected(problem);
}

TEST_CASE("the usual ways to write a time need no setting") {
  for (const std::string text : {"2024-03-01T09:30:00Z",
                                 "2024-03-01 09:30",
                                 "2024-03-01t09:30:00.000000z",
                                 "2024-03-01T15:00:00+05:30",
                                 "2024-03-01T04:30:00-0500",
                                 "2024-03-01 10:30:00+01",
                                 "2024-03-01 09:30:00 UTC",
                                 "2024/3/1 9:30 AM",
                                 "2024-03-01 09:30:00 +0000 UTC",
                                 "2024-03-01T10:30+01:00[Europe/Paris]",
                                 "20240301T093000Z",
                                 "20240301093000",
                                 "Fri, 01 Mar 2024 09:30:00 GMT",
                                 "01/Mar/2024:10:30:00 +0100",
                                 "March 1, 2024 9:30am",
                                 "1-mar-2024 09:30",
                                 "1709285400",
                                 "1709285400000",
                                 "1709285400000999",
                                 "1709285400000000000",
                                 "1.7092854e9"}) {
    CAPTURE(text);
    CHECK(read_time(text) == kMorningMs);
  }
  for (const char* text :
       {"2024-03-01", "2024-03", "Mar 2024", "20240301", "2024-02-29T24:00", "2024-03-01 12:00 AM"}) {
    CHECK(read_time(text) == kMidnightMs);
  }
  CHECK(read_time("1709285400.123") == kMorningMs + 123);
  CHECK(read_time("2024-03-01 09:30:00,5") == kMorningMs + 500);
}

TEST_CASE("impossible and doubtful times are refused") {
  for (const std::string text :
       {"2023-02-29", "2024-13-01", "2024-03-01 25:00", "2024-03-01 09:30 CET", "09:30", "3/1/24",
        "0000-01-01", "2024-03-01 13:00 PM", "2024-03-01x", "32/13/2024", "2024-03-01 09:30.5"}) {
    CAPTURE(text);
    CHECK(fails_as(text, TimeProblem::unreadable));
  }
  for (const char* text : {"0", "2024", "45352.5", "-86400", "20241301", "202403010930"}) {
    CHECK(fails_as(text, TimeProblem::unit_unknown));
  }
  CHECK(fails_as("1e300", TimeProblem::out_of_range));
  CHECK(fails_as("1709285400000", TimeProblem::out_of_range, "s"));
  CHECK(fails_as("2024-03-01", TimeProblem::unlike_format, "%d.%m.%Y"));
}

TEST_CASE("day and month are never guessed") {
  CHECK(fails_as("01/03/2024", TimeProblem::needs_either_order));
  CHECK(fails_as("13.03.2024", TimeProblem::needs_day_first));
  CHECK(fails_as("3/13/2024", TimeProblem::needs_month_first));
  CHECK(read_time("01.03.2024", "day_first") == kMidnightMs);
  CHECK(read_time("3/1/2024 9:30", "month_first") == kMorningMs);
  CHECK(fails_as("3/13/2024", TimeProblem::unlike_format, "day_first"));
  CHECK(fails_as("13/03/2024", TimeProblem::unlike_format, "s"));
}

TEST_CASE("a format reaches from the year 1 to 9999, to the millisecond") {
  CHECK(read_time("0001-01-01 00:00:00.001", "%F %T.%f") == -62'135'596'799'999);
  CHECK(read_time("1969-12-31 23:59:59.9999", "%F %T.%f") == -1);
  CHECK(read_time("9999-12-31 23:59:59.999999", "%F %T.%f") == 253'402'300'799'999);
  CHECK(fails_as("0000-12-31 23:59:59.999", TimeProblem::out_of_range, "%F %T.%f"));
  // In 64 bits of milliseconds, the last two would wrap round to 1970.
  for (const char* seconds : {"253402300800", "18446744073709552", "-9223372036854775808"})
    CHECK(fails_as(seconds, TimeProblem::out_of_range, "%s"));
}

TEST_CASE("formats and zones") {
  CHECK(read_time("3/1/24 09:30:00.250", "%m/%d/%y %H:%M:%S.%f") == kMorningMs + 250);
  CHECK(read_time("2024030109", "%Y%m%d%H") == kMorningMs - 1'800'000);
  CHECK(read_time("2024-03-01 10:30:00 +01:00", "%F %T %z") == kMorningMs);
  CHECK(read_time("45352.39583333", "excel") == kMorningMs);
  CHECK(read_time("-1.5", "s") == -1500);
  CHECK(read_time("-1", "us") == -1);
  CHECK(read_time("2024-03-01 10:30", "", "Europe/Berlin") == kMorningMs);
  CHECK(read_time("2024-03-01 09:30Z", "", "Europe/Berlin") == kMorningMs);
  // The hour that the autumn repeats is read as its first round.
  CHECK(read_time("2024-10-27 02:30", "", "Europe/Berlin") == read_time("2024-10-27 00:30"));
  for (const char* format : {"seconds", "%H:%M", "%Y %Z", "%Y%"}) CHECK_THROWS(TimeReader(format, "UTC"));
  for (const char* zone : {"", "Mars/Olympus", "/etc/localtime"}) CHECK_THROWS(TimeReader("", zone));
}

TEST_CASE("any time in range reads back exactly, as milliseconds and as the C library writes it") {
  constexpr std::int64_t kFirst = -62'135'596'800'000;
  constexpr std::int64_t kLast = 253'402'300'799'999;
  std::mt19937_64 random(1);
  std::vector<std::int64_t> times{kFirst, kLast, 0, -1, 20'240'301, 20'240'301'093'000, 202'403'010'930};
  while (times.size() < 3000) {
    times.push_back(std::uniform_int_distribution(kFirst, kLast)(random) /
                    (std::int64_t{1} << random() % 20));
  }
  Decoder canonical(kTraffic, {.time_format = "ms"});
  for (const std::int64_t ms : times) {
    REQUIRE(canonical.decode({.value = fmt::format(R"({{"series":"s","value":1,"ts":{}}})", ms)}).ts_ms ==
            ms);
    const std::time_t seconds = (ms - kFirst) / 1000 + kFirst / 1000;
    std::tm utc{};
    gmtime_r(&seconds, &utc);
    REQUIRE(read_time(fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900,
                                  utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                                  ms - seconds * 1000)) == ms);
  }
  CHECK(fails_as(std::to_string(kLast + 1), TimeProblem::out_of_range, "ms"));
}

}  // namespace
}  // namespace freshet::stream::testing
