#include <fmt/format.h>

#include <set>

#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

struct Hit {
  std::int64_t ts_ms;
  std::int64_t arrives_ms;
  std::string series = "s";
};

/// A few each second, as they happen.
std::vector<Hit> steady_hits(int seconds) {
  Random random(1);
  std::vector<Hit> hits;
  for (int second = 0; second < seconds; ++second)
    hits.insert(hits.end(), 1 + random.below(2), {at_second(second), at_second(second)});
  return hits;
}

/// As the daemon would: the clock ticks between arrivals, unless they are read long after as a `backlog`.
std::vector<Json> deliver(Feed& feed, std::vector<Hit> hits, std::int64_t until_ms, bool backlog = false) {
  std::ranges::stable_sort(hits, {}, &Hit::arrives_ms);
  std::vector<Json> records;
  const auto tick = [&](std::int64_t now_ms) {
    std::ranges::move(feed.advance(now_ms), std::back_inserter(records));
  };
  std::int64_t clock_ms = hits.front().arrives_ms;
  for (const Hit& hit : hits) {
    for (; !backlog && clock_ms < hit.arrives_ms; clock_ms += kSecondMs) tick(clock_ms);
    REQUIRE(feed.offer(hit.ts_ms, NAN, hit.series, backlog ? until_ms : hit.arrives_ms) == "");
  }
  tick(until_ms);
  return records;
}

std::ptrdiff_t corrections_in(const std::vector<Json>& records) {
  return std::ranges::count_if(records, [](const Json& record) { return record.contains("correction"); });
}

}  // namespace

TEST_CASE("a hit that is stamped ahead waits for its slot") {
  std::vector<Hit> hits = steady_hits(4 * 3600);
  Hit stray{at_second(3600 + 45 * 60), at_second(3600)};
  bool backlog = false;
  SUBCASE("live") {}
  SUBCASE("in a backlog") { backlog = true; }
  SUBCASE("by hours, in a backlog") {
    backlog = true;
    stray.ts_ms += 2 * kHourMs;
  }
  SUBCASE("as the first of its series") {
    backlog = true;
    stray.arrives_ms = at_second(-1);
  }
  hits.push_back(stray);
  Feed feed(by_minute("count"));
  const auto records = deliver(feed, hits, at_second(4 * 3600 + 20), backlog);
  hits.back().arrives_ms = stray.ts_ms;
  Feed in_order(by_minute("count"));
  CHECK((records == deliver(in_order, hits, at_second(4 * 3600 + 20), backlog)));
}

TEST_CASE("a hit from the future at the end of a file is published, but draws no zeros and is not learned") {
  Feed feed(by_minute("count"));
  for (int second = 0; second < 3600; ++second) feed.offer(at_second(second), NAN, "s", at_second(3600));
  feed.offer(at_second(6300), NAN, "s", at_second(3600));
  feed.published();
  CHECK(values_of(feed.flush()) == std::vector<double>{60, 1});
  CHECK(feed.forecast(1)[0]["value"] == 60);
}

TEST_CASE("after a shipper's pause, the corrected model is as if there had been none") {
  for (const char* method : {"auto", "window", "exponential_decay", "autoregression"}) {
    Json settings = by_minute("count");
    settings["method"] = method;
    std::vector<Hit> hits = steady_hits(6 * 3600);
    Feed unbroken(settings);
    deliver(unbroken, hits, at_second(6 * 3600 + 20));
    for (Hit& hit : hits) {
      if (hit.ts_ms >= at_second(20'015) && hit.ts_ms < at_second(20'255)) hit.arrives_ms = at_second(20'255);
    }
    Feed paused(settings);
    const auto records = deliver(paused, hits, at_second(6 * 3600 + 20));
    CHECK(corrections_in(records) == 4);
    CHECK(values_of(paused.history()) == values_of(unbroken.history()));
    CHECK(paused.counter("anomalies") == unbroken.counter("anomalies"));
    const Json expected = unbroken.forecast(5);
    for (std::size_t step = 0; step < 5; ++step) {
      for (const char* field : {"value", "lower", "upper"})
        CHECK(paused.forecast(5)[step][field].get<double>() ==
              doctest::Approx(expected[step][field].get<double>()));
    }
  }
}

TEST_CASE("a shipper that sends every five minutes is soon waited for") {
  std::vector<Hit> hits = steady_hits(6 * 3600);
  for (Hit& hit : hits) hit.arrives_ms += 5 * kMinuteMs - (hit.ts_ms - kMondayMs) % (5 * kMinuteMs);
  Feed feed(by_minute("count"));
  for (const Json& record : deliver(feed, hits, at_second(6 * 3600))) {
    if (record["ts"] > at_second(20 * 60)) REQUIRE((record["value"] > 60 && !record.contains("correction")));
  }
}

TEST_CASE(
    "however one stream of hits is shuffled, delayed, skewed and batched, the final counts are its own") {
  constexpr std::int64_t kLengthMs = 3 * kHourMs;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto up_to = [&](std::int64_t ms) { return random.below(1 + static_cast<std::uint32_t>(ms)); };
    const std::int64_t step_ms = std::array{10 * kSecondMs, kMinuteMs, 5 * kMinuteMs}[seed % 3];
    struct Sender {
      std::int64_t skew_ms, jitter_ms, batch_ms, pause_from_ms, pause_ms;
    };
    std::vector<Sender> senders(1 + random.below(4));
    const auto sometimes = [&](std::int64_t ms) { return random.below(2) * up_to(ms); };
    for (Sender& sender : senders) {
      sender = {sometimes(20 * kMinuteMs) - sometimes(10 * kMinuteMs), sometimes(5 * kMinuteMs),
                1 + sometimes(5 * kMinuteMs), up_to(kLengthMs), sometimes(30 * kMinuteMs)};
    }
    std::vector<Hit> hits(200 + random.below(3000));
    std::map<std::pair<std::string, std::int64_t>, double> counted;
    for (Hit& hit : hits) {
      const Sender& sender = senders[random.below(senders.size())];
      const std::int64_t at_ms = up_to(kLengthMs);
      std::int64_t sent_ms = (at_ms / sender.batch_ms + 1) * sender.batch_ms + up_to(sender.jitter_ms);
      if (sent_ms > sender.pause_from_ms) sent_ms = std::max(sent_ms, sender.pause_from_ms + sender.pause_ms);
      hit = {kMondayMs + at_ms + sender.skew_ms, kMondayMs + sent_ms, random.below(20) == 0 ? "rare" : "s"};
      ++counted[{hit.series, hit.ts_ms / step_ms * step_ms}];
    }

    Feed feed(Json{{"step", Step{step_ms}.text()},
                   {"aggregate", "count"},
                   {"method", seed % 4 == 0 ? "auto" : "window"}});
    std::map<std::pair<std::string, std::int64_t>, double> published;
    std::set<std::string> ids;
    const bool backlog = seed % 5 < 2;
    std::vector<Json> records = deliver(feed, hits, kMondayMs + kLengthMs + kHourMs, backlog);
    std::ranges::move(feed.flush(), std::back_inserter(records));
    for (const Json& record : records) {
      REQUIRE(ids.insert(record["id"]).second);
      published[{record["series"], record["ts"]}] = record["value"];
    }
    std::erase_if(published, [](const auto& slot) { return slot.second == 0; });
    REQUIRE((published == counted));
    for (const Json& point : feed.history()) REQUIRE(point["value"] == counted[{"s", point["ts"]}]);
  }
}

TEST_CASE("through any times, values and memory, histories stay in order and a loaded model goes on alike") {
  const std::vector<Json> all_settings{
      Json::object(),
      {{"counter", true}},
      {{"step", "1m"}, {"history", 16}},
      {{"method", "autoregression"}, {"lags", {1, 2}}},
      by_minute("count"),
      by_minute("p90"),
      {{"step", "1m"}, {"aggregate", "sum"}, {"counter", true}, {"history", 16}}};
  const std::uint64_t seeds = std::getenv("SEEDS") ? std::stoull(std::getenv("SEEDS")) : 70;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Json& settings = all_settings[seed % all_settings.size()];
    Feed feed(settings);
    Feed loaded(settings);
    const std::size_t limit = seed % 3 == 0 ? 20'000 + random.below(300'000) : 100'000'000;
    for (Feed* each : {&feed, &loaded}) each->model().limit_memory(limit);
    const std::uint32_t odd = 3 + random.below(30);
    std::int64_t minute = 0;
    for (int number = 0; number < 1500; ++number) {
      minute += random.below(200) == 0 ? random.below(300) : random.below(2);
      const std::int64_t off = random.below(odd) == 0 ? std::int64_t{random.below(150)} - 100 : 0;
      const std::int64_t ts_ms = at_second(60 * (minute + off) + random.below(odd == 3 ? 60 : 1));
      const std::int64_t now_ms = at_second(60 * minute + (seed % 2 == 0 ? 60 : 1'000'000));
      const double value = random.below(100) == 0 ? -5.5 : static_cast<double>(minute + random.below(9));
      const std::string series = fmt::format("s{}", random.below(3));
      const bool idle = random.below(10) == 0;
      std::array<std::vector<Json>, 2> records;
      for (Feed* each : {&feed, &loaded}) {
        each->offer(ts_ms, value, series, now_ms);
        records[each == &feed ? 0 : 1] = idle ? each->advance(now_ms) : each->published();
      }
      REQUIRE((records[0] == records[1]));
      if (number % 300 != 0) continue;
      const std::string bytes = save_to_string(loaded.model());
      loaded.replace(kind().make(settings));
      load_from_string(loaded.model(), bytes);
      loaded.model().limit_memory(limit);
    }
    const Json known = feed.ask("series");
    for (const Json& series : known["series"]) {
      const Json points = feed.ask("history", {{"series", series["series"]}})["points"];
      for (std::size_t i = 1; i < points.size(); ++i) REQUIRE(points[i - 1]["ts"] <= points[i]["ts"]);
    }
  }
}

TEST_CASE("a sample that is stamped ahead locks no others out") {
  const auto value_at = [](int minute) { return 100 + minute % 7; };
  for (const int stray_after : {-1, 0, 3, 50, 600}) {
    for (const bool backlog : {false, true}) {
      CAPTURE(stray_after);
      CAPTURE(backlog);
      Feed feed;
      const auto offer = [&](int minute, double value, int now) {
        REQUIRE(feed.offer(at_second(60 * minute), value, "s", at_second(backlog ? 1'000'000 : 60 * now)) ==
                "");
      };
      for (int minute = -1; minute < stray_after + 100; ++minute) {
        if (minute >= 0) offer(minute, value_at(minute), minute);
        if (minute == stray_after) offer(minute + 45, 5, minute);
        if (minute == stray_after + 30) {
          CHECK(feed.forecast(1)[0]["ts"] == at_second(60 * (minute + 1)));
          CHECK(feed.forecast(1)[0]["value"] > 90);
        }
      }
      CHECK(std::cmp_equal(feed.published().size(), stray_after + 101));
      for (const Json& point : feed.history())
        REQUIRE(point["value"] ==
                value_at(static_cast<int>((point["ts"].get<std::int64_t>() - kMondayMs) / kMinuteMs)));
    }
  }
}

TEST_CASE("a sender whose clock is always ahead is believed") {
  Feed feed;
  for (int minute = 0; minute < 20; ++minute)
    feed.offer(at_second(60 * minute), minute, "s", at_second(60 * minute - 600));
  CHECK(feed.history().size() == 20);
}

TEST_CASE("late samples take their places") {
  for (const char* method : {"auto", "linear_decay", "exponential_decay"}) {
    Feed in_order(Json{{"method", method}});
    Feed shuffled(Json{{"method", method}});
    Random random(3);
    std::vector<std::pair<int, int>> hours;
    for (int hour = 0; hour < 1000; ++hour) {
      in_order.at_hour(hour, noisy_office_traffic(hour));
      hours.emplace_back(hour + (random.below(5) == 0 ? random.below(13) : 0), hour);
    }
    std::ranges::sort(hours);
    int newest = -1;
    for (const auto& [arrives, hour] : hours) {
      REQUIRE(shuffled.offer(kMondayMs + hour * kHourMs, noisy_office_traffic(hour), "s",
                             kMondayMs + arrives * kHourMs) == "");
      CHECK(shuffled.published().at(0).contains("correction") == (hour < newest));
      newest = std::max(newest, hour);
    }
    CHECK(values_of(shuffled.history()) == values_of(in_order.history()));
    const auto expected = [&](int step) { return in_order.forecast(24)[step]["value"].get<double>(); };
    CHECK(relative_error(shuffled.forecast(24), 0, expected) < (method == std::string("auto") ? 0.02 : 1e-9));
    CHECK(shuffled.offer(kMondayMs + 900 * kHourMs, 1) == "late");
  }
}

TEST_CASE("a counter gives its increases, and a reset is neither a drop nor an anomaly") {
  Json settings{{"counter", true}};
  int readings_per_slot = 1;
  SUBCASE("as samples") {}
  SUBCASE("gathered") {
    settings.update(by_minute("sum"));
    readings_per_slot = 4;
  }
  Feed feed(settings);
  Random random(4);
  double counter = 1e9;
  std::map<std::int64_t, double> held_back;
  for (int reading = 0; reading < 400 * readings_per_slot; ++reading) {
    counter += 100 + random.below(5);
    if (reading % 101 == 100) counter = reading % 2 == 0 ? 3 : 102;
    const std::int64_t ts_ms = kMondayMs + reading * kMinuteMs / readings_per_slot;
    if (reading / readings_per_slot >= 210 && reading / readings_per_slot < 215) continue;
    if (reading % 50 == 25) {
      held_back[ts_ms] = counter;
      continue;
    }
    REQUIRE(feed.offer(ts_ms, counter) == "");
    for (const auto& [late_ms, value] : std::exchange(held_back, {}))
      REQUIRE(feed.offer(late_ms, value, "s", ts_ms) == "");
  }
  const auto records = feed.flush();
  CHECK(records.size() > 380);
  for (const Json& record : records) {
    INFO(record.dump());
    REQUIRE((record["value"] >= 100 * readings_per_slot && record["value"] <= 104 * readings_per_slot));
    REQUIRE(record["anomaly"] == false);
  }
}

}  // namespace freshet::traffic
