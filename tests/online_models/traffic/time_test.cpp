#include <cctz/civil_time.h>

#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

std::int64_t utc_ms(cctz::civil_second time) { return (time - cctz::civil_second()) * kSecondMs; }

/// Berlin's clocks went forward at 01:00 UTC on this day.
const std::int64_t kSpringMs = utc_ms(cctz::civil_hour(2023, 3, 26, 1));
/// And back.
const std::int64_t kAutumnMs = utc_ms(cctz::civil_hour(2023, 10, 29, 1));

}  // namespace

TEST_CASE("the step is found through jitter and missing samples") {
  for (const auto& [step_ms, name] : {std::pair{kSecondMs, "1s"},
                                      {15 * kSecondMs, "15s"},
                                      {5 * kMinuteMs, "5m"},
                                      {kHourMs, "1h"},
                                      {kDayMs, "1d"},
                                      {kWeekMs, "1w"}}) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      const std::string expected = name;
      INFO(expected, ", seed ", seed);
      Random random(seed);
      const double jitter = seed % 2 == 0 ? 0.05 * static_cast<double>(step_ms) : 0;
      Feed feed(Json{{"method", "window"}});
      for (std::int64_t slot = 0; slot < 200; ++slot) {
        const auto offset_ms = std::llround(jitter * (2 * random.uniform() - 1));
        if (random.below(10) >= 3) REQUIRE(feed.offer(kMondayMs + slot * step_ms + offset_ms, 1) == "");
      }
      CHECK(feed.step() == expected);
    }
  }
}

TEST_CASE("calendar months are steps, from their first day or their last") {
  for (const std::int64_t back_ms : {std::int64_t{0}, kDayMs}) {
    const auto month_ms = [&](int month) { return utc_ms(cctz::civil_month(2010, 1) + month) - back_ms; };
    const auto sales = [](int month) { return month % 12 == 11 ? 300 : 100; };
    Feed feed;
    for (int month = 0; month < 96; ++month) feed.sample(month_ms(month), sales(month));
    CHECK(feed.step() == "1mo");
    const Json points = feed.forecast(24);
    for (int ahead = 0; ahead < 24; ++ahead) CHECK(points[ahead]["ts"] == month_ms(96 + ahead));
    CHECK(relative_error(points, 96, sales) < 0.05);
  }
}

TEST_CASE("a series that changes its step is followed") {
  Feed feed;
  std::int64_t ts_ms = kMondayMs;
  for (const auto& [step_ms, name] : {std::pair{kHourMs, "1h"}, {kMinuteMs, "1m"}, {kDayMs, "1d"}}) {
    for (int sample = 0; sample < 100; ++sample) feed.sample(ts_ms += step_ms, 5);
    CHECK(feed.step() == name);
    CHECK(feed.forecast(1)[0]["ts"] == ts_ms + step_ms);
  }
}

TEST_CASE("with a time zone, seasons follow a change of clocks") {
  for (const std::int64_t change_ms : {kSpringMs, kAutumnMs}) {
    const auto local_traffic = [&](int hour) {
      const std::int64_t ts_ms = kMondayMs + hour * kHourMs;
      return office_traffic(hour + (ts_ms >= kSpringMs && ts_ms < kAutumnMs ? 2 : 1));
    };
    const auto change = static_cast<int>((change_ms - kMondayMs) / kHourMs);
    const auto errors = [&](const char* zone) {
      Feed feed(Json{{"time_zone", zone}});
      feed.learn_hours(change - 8 * kWeekHours, change - 5, local_traffic);
      const double ahead = relative_error(feed.forecast(72), change - 5, local_traffic);
      feed.model().reset_report();
      feed.learn_hours(change - 5, change + 72, local_traffic);
      return std::pair{ahead, feed.score("model", Measure::absolute_error)};
    };
    const auto local = errors("Europe/Berlin");
    const auto universal = errors("UTC");
    CHECK(local.first < 0.2 * universal.first);
    CHECK(local.second < 0.3 * universal.second);
  }
}

TEST_CASE("daily samples keep to local midnight") {
  Feed feed(Json{{"time_zone", "Europe/Berlin"}});
  for (int day = 1; day <= 25; ++day) feed.sample(utc_ms(cctz::civil_hour(2023, 3, day, -1)), 1);
  const Json points = feed.forecast(2);
  CHECK(points[0]["ts"] == utc_ms(cctz::civil_hour(2023, 3, 25, 23)));
  CHECK(points[1]["ts"] == utc_ms(cctz::civil_hour(2023, 3, 26, 22)));
}

TEST_CASE("memory is bounded at fine steps, and under 64 kB at hourly ones") {
  for (const auto& [step, most_bytes] :
       {std::pair{"1ms", 125'000U}, {"1s", 125'000U}, {"5m", 125'000U}, {"1h", 64'000U}}) {
    Feed feed(Json{{"step", step}});
    feed.learn_hours(0, 1000, noisy_office_traffic);
    CHECK(feed.model().memory_bytes() < most_bytes);
  }
}

TEST_CASE("a correction is not scored, and leaves what the right value would have") {
  for (const std::string& method : kind().methods) {
    CAPTURE(method);
    Feed corrected(Json{{"method", method}});
    Feed direct(Json{{"method", method}});
    for (int hour = 0; hour < 600; hour += hour % 50 == 49 ? 3 : 1) {
      const double value = noisy_office_traffic(hour);
      const bool slips = hour > 20 && hour % 7 == 0;
      const Json first = corrected.at_hour(hour, slips ? -1e6 : value);
      Json last = slips ? corrected.at_hour(hour, value) : first;
      REQUIRE(last.erase("correction") == (slips ? 1 : 0));
      REQUIRE(last["predicted"] == first["predicted"]);
      REQUIRE(last == direct.at_hour(hour, value));
    }
    CHECK(corrected.forecast(300) == direct.forecast(300));
    CHECK(corrected.counter("anomalies") == direct.counter("anomalies"));
    CHECK(corrected.model().report().scores[0].lifetime.count ==
          direct.model().report().scores[0].lifetime.count);
  }
}

TEST_CASE("what is predicted for a slot is the forecast last published for it, also after a gap") {
  for (const std::string& method : kind().methods) {
    Feed feed(Json{{"method", method}, {"publish_steps", 5}});
    feed.learn_hours(0, 20, noisy_office_traffic);
    Random random(6);
    Json before = feed.at_hour(20, 500);
    for (int hour = 20; hour < 600;) {
      const int skipped = random.below(3) == 0 ? static_cast<int>(random.below(5)) : 0;
      hour += 1 + skipped;
      Json promised = before["forecast"][skipped];
      promised.erase("mean");
      before = feed.at_hour(hour, noisy_office_traffic(hour));
      REQUIRE(promised == Json{{"ts", before["ts"]},
                               {"value", before["predicted"]},
                               {"lower", before["lower"]},
                               {"upper", before["upper"]}});
    }
  }
}

TEST_CASE("samples that are late, wild, empty or raw hits are refused, and change nothing") {
  Feed feed;
  feed.learn_hours(0, 50, noisy_office_traffic);
  const std::string state = save_to_string(feed.model());
  const std::int64_t next_ms = kMondayMs + 50 * kHourMs;
  CHECK(feed.offer(next_ms - 20 * kHourMs, 1) == "late");
  CHECK(feed.offer(next_ms, 1e31) == "range");
  CHECK(feed.offer(next_ms, NAN) == "value");
  CHECK((save_to_string(feed.model()) == state));

  for (int hit = 0; hit < 30; ++hit) feed.offer(next_ms, 1);
  const auto rejection = feed.model().check({"s", "", 1, next_ms, next_ms});
  REQUIRE(rejection);
  CHECK(rejection->reason.find("'aggregate'") != std::string::npos);
  CHECK(feed.offer(next_ms + kHourMs, 1) == "");
}

TEST_CASE("any order of times from the year 1 on is learned or refused") {
  const std::int64_t earliest_ms = utc_ms(cctz::civil_hour(1, 1, 1));
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Feed feed(Json{{"time_zone", seed % 2 == 0 ? "UTC" : "Australia/Lord_Howe"}});
    std::int64_t ts_ms = seed % 3 == 0 ? earliest_ms : -kYearMs;
    for (int spell = 0; spell < 8; ++spell) {
      const double usual_gap_ms = std::pow(3.0 * kYearMs, random.uniform());
      const double disorder = random.below(3);
      for (int sample = 0; sample < 45; ++sample) {
        ts_ms = std::max<std::int64_t>(earliest_ms,
                                       ts_ms + std::llround(usual_gap_ms * (1 + disorder * random.normal())));
        if (!feed.offer(ts_ms, random.uniform()).empty()) continue;
        const Json forecast = feed.published().at(0)["forecast"];
        if (!forecast.empty()) REQUIRE(forecast[0]["value"].is_number());
        if (!forecast.empty()) REQUIRE(forecast[0]["ts"] > ts_ms);
      }
    }
  }
}

}  // namespace freshet::traffic
