#include <fmt/format.h>

#include <numeric>

#include "online_models/core/settings_reader.hpp"
#include "online_models/traffic/time/deadlines.hpp"
#include "tests/online_models/traffic/feed.hpp"
#include "tests/support/common_checks.hpp"

namespace freshet::traffic {

TEST_CASE("each aggregate gathers events that are out of order, and only counts and sums fill silence") {
  const std::map<const char*, std::vector<double>> expected{
      {"count", {3, 1, 0, 1}}, {"sum", {15, 2, 0, 6}}, {"mean", {5, 2, 6}}, {"max", {8, 2, 6}},
      {"min", {3, 2, 6}},      {"p50", {4, 2, 6}},     {"p75", {6, 2, 6}},  {"last", {4, 2, 6}}};
  for (const auto& [aggregate, values] : expected) {
    Feed feed(by_minute(aggregate));
    for (const auto& [second, value] : {std::pair{5, 8}, {50, 4}, {65, 2}, {20, 3}, {190, 6}}) {
      REQUIRE(feed.offer(at_second(second), value) == "");
    }
    const auto records = feed.flush();
    CHECK(values_of(records) == values);
    CHECK(records[1]["id"] == "s/" + std::to_string(at_second(60)));
    CHECK(records[1]["predicted"] == records[0]["forecast"][0]["value"]);
  }
}

TEST_CASE("a slot closes when the grace has passed, and a late event then corrects it") {
  Feed feed(by_minute("count"));
  feed.offer(at_second(1), NAN);
  feed.offer(at_second(69), NAN);
  CHECK(feed.offer(at_second(2), NAN) == "");
  CHECK(feed.published().empty());
  feed.offer(at_second(70), NAN);
  CHECK(values_of(feed.published()) == std::vector<double>{2});
  CHECK(feed.offer(at_second(3), NAN, "s", at_second(70)) == "");
  const Json correction = feed.advance(at_second(70)).at(0);
  CHECK(correction["id"] == fmt::format("s/{}/3", kMondayMs));
  CHECK((correction["value"] == 3 && correction["correction"] == true && correction["ts"] == kMondayMs));
  CHECK(feed.offer(at_second(-7200), NAN) == "late");
  CHECK(feed.offer(at_second(-7200), NAN, "another") == "");
}

TEST_CASE("an outage is published by the clock, as an anomaly, for a bounded time") {
  Json settings = by_minute("count");
  settings["silent_slots"] = 30;
  Feed feed(settings);
  Random random(7);
  for (int second = 0; second < 6000; ++second) {
    if (random.below(2) == 0) feed.offer(at_second(second), NAN);
  }
  feed.advance(at_second(6069));
  const auto first = feed.advance(at_second(6070));
  REQUIRE(values_of(first) == std::vector<double>{0});
  CHECK(first[0]["ts"] == at_second(6000));
  CHECK(first[0]["anomaly"] == true);
  CHECK(values_of(feed.advance(at_second(1'000'000))) == std::vector<double>(29, 0));

  feed.offer(at_second(1'000'000), NAN);
  CHECK(values_of(feed.flush()) == std::vector<double>{1});
}

TEST_CASE("an old backlog is not closed early, nor followed by zeros up to the present") {
  Feed feed(by_minute("count"));
  const std::int64_t now_ms = kMondayMs + kYearMs;
  feed.offer(at_second(1), NAN, "s", now_ms);
  CHECK(feed.advance(now_ms + kMinuteMs).empty());
  CHECK(feed.offer(at_second(2), NAN, "s", now_ms + kMinuteMs) == "");
  CHECK(values_of(feed.advance(now_ms + kDayMs)) == std::vector<double>{2});
}

TEST_CASE("local days are gathered whole through a change of clocks") {
  Feed feed(Json{{"step", "1d"}, {"aggregate", "count"}, {"time_zone", "Europe/Berlin"}});
  constexpr int kSaturdayHour = 82 * 24 - 1;
  for (int hour = kSaturdayHour; hour < kSaturdayHour + 71; ++hour)
    feed.offer(kMondayMs + hour * kHourMs, NAN);
  CHECK(values_of(feed.flush()) == std::vector<double>{24, 23, 24});
}

TEST_CASE("a count that the end of the input cuts short is published, but is no anomaly and is not learned") {
  Feed feed(by_minute("count"));
  for (int second = 0; second < 100 * 60 + 5; ++second) feed.offer(at_second(second), NAN);
  const Json last = feed.flush().back();
  CHECK(last["value"] == 5);
  CHECK(last["anomaly"] == false);
  CHECK(feed.forecast(1)[0]["ts"] == last["ts"]);
  CHECK(feed.forecast(1)[0]["value"] == 60);
}

TEST_CASE("percentiles are within half a percent of the sorted values', in bounded memory") {
  for (const double percent : {1.0, 50.0, 95.0, 99.9}) {
    Feed feed(by_minute(fmt::format("p{}", percent).c_str()));
    Random random(9);
    std::vector<double> values(200'000);
    for (double& value : values) {
      value = std::exp(2 * random.normal()) - 0.05;
      feed.offer(at_second(1), value);
    }
    CHECK(feed.model().memory_bytes() < 50'000);
    std::ranges::sort(values);
    const double exact = values[std::lround(percent / 100 * static_cast<double>(values.size() - 1))];
    CHECK(std::abs(values_of(feed.flush()).at(0) / exact - 1) < 0.005);
  }
  for (const char* wrong : {"p", "p0", "p100", "p-5", "p9x", "pnan", "median", ""})
    CHECK_THROWS_AS(Feed(by_minute(wrong)), SettingsError);
}

TEST_CASE("rare series publish no silence, though they learn it") {
  Feed feed(by_minute("count"));
  Random random(10);
  for (int hit = 0; hit < 4000; ++hit)
    feed.offer(at_second(hit * 20), NAN, fmt::format("/{}", random.below(2000)));
  const std::vector<double> counts = values_of(feed.advance(at_second(200'000)));
  CHECK(std::reduce(counts.begin(), counts.end()) == 4000);
  CHECK(counts.size() < 4100);
  const Json page = feed.ask("forecast", {{"steps", 1}});
  for (const Json& forecast : page["forecasts"]) CHECK(forecast["points"][0]["value"] == 0);
}

TEST_CASE("a rollback publishes no slot twice, and leaves the time that it dropped unknown") {
  Feed feed(by_minute("count"));
  const auto hits = [&](int from, int to) {
    for (int second = from; second < to; ++second) feed.offer(at_second(second), NAN);
  };
  hits(0, 3630);
  const auto snapshot = feed.model().clone();
  hits(3630, 10'830);
  feed.published();
  snapshot->resume_after(feed.model());
  feed.replace(snapshot->clone());
  hits(10'830, 10'940);
  const auto records = feed.advance(at_second(10'940));
  CHECK(values_of(records) == std::vector<double>{60, 60});
  CHECK(records[0]["ts"] == at_second(10'800));
  CHECK(values_of(feed.history()) == std::vector<double>(62, 60));
}

TEST_CASE("a deleted series has no slot left to close") {
  Feed feed(by_minute("count"));
  feed.offer(at_second(1), NAN);
  feed.model().forget("s");
  CHECK(feed.advance(at_second(1000)).empty());
  CHECK(feed.flush().empty());
}

TEST_CASE("gathering and time zones pass the common checks") {
  testing::CommonChecks(kind(), {{"step", "2h"}, {"aggregate", "sum"}}).run();
  testing::CommonChecks(kind(), {{"step", "2h"}, {"aggregate", "p99.9"}}).run();
  testing::CommonChecks(kind(), {{"time_zone", "America/New_York"}, {"publish_steps", 3}}).run();
}

TEST_CASE("deadlines come due in the order of a sorted map") {
  Random random(8);
  Deadlines deadlines;
  std::map<Index, std::int64_t> expected;
  for (int change = 0; change < 3000; ++change) {
    const Index index = random.below(50);
    if (random.below(3) == 0) {
      deadlines.cancel(index);
      expected.erase(index);
    } else {
      const std::int64_t at_ms = random.below(1000);
      deadlines.bring_forward(index, at_ms);
      expected[index] = expected.contains(index) ? std::min(expected[index], at_ms) : at_ms;
    }
    if (expected.empty()) continue;
    const auto first = std::ranges::min_element(expected, {}, [](const auto& entry) { return entry.second; });
    REQUIRE(deadlines.earliest() == first->first);
    REQUIRE((deadlines.due(first->second) && !deadlines.due(first->second - 1)));
  }
}

}  // namespace freshet::traffic
