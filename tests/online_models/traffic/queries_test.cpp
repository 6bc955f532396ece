#include "online_models/core/settings_reader.hpp"
#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

void add_series(Feed& feed, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (int hour = 0; hour < 3; ++hour) feed.offer(kMondayMs + hour * kHourMs, 10 * hour, name);
  }
}

std::string names_in(const Json& entries) {
  std::string names;
  for (const Json& entry : entries) names += entry["series"].get<std::string>();
  return names;
}

int status_of(const Feed& feed, const char* query, const Json& arguments) {
  const auto result = answer(*kind().query(query), feed.model(), Request({}, arguments));
  return result ? 200 : result.error().status;
}

std::map<std::string, double> gauges_named(const Feed& feed, std::string_view name) {
  std::map<std::string, double> values;
  for (const Gauge& gauge : feed.model().report().gauges) {
    if (gauge.name == name) values[gauge.key] = gauge.value;
  }
  return values;
}

}  // namespace

TEST_CASE("series and forecasts come in pages by name, also over shards") {
  Feed left;
  Feed right;
  add_series(left, {"e", "a", "d"});
  add_series(right, {"c", "b"});
  for (const auto& [query, field] : {std::pair{"series", "series"}, {"forecast", "forecasts"}}) {
    std::string names;
    for (Json arguments{{"limit", 2}, {"after", "0"}}; !arguments["after"].is_null();) {
      const Json page = kind().query(query)->merge({left.ask(query, arguments), right.ask(query, arguments)},
                                                   Request({}, arguments));
      names += names_in(page[field]) + "|";
      arguments["after"] = page["next"];
    }
    CHECK(names == "ab|cd|e|");
  }
}

TEST_CASE("history holds the latest records") {
  Feed feed(Json{{"history", 50}});
  Json records = Json::array();
  for (int hour = 0; hour < 120; ++hour) {
    Json record = feed.at_hour(hour, hour == 110 ? 1e6 : noisy_office_traffic(hour));
    for (const char* field : {"id", "series", "forecast"}) record.erase(field);
    if (hour >= 70) records.push_back(record);
  }
  CHECK(records[40]["anomaly"] == true);
  CHECK(feed.ask("history", {{"series", "s"}})["points"] == records);
  CHECK(feed.ask("history", {{"series", "s"}, {"limit", 1}})["points"][0] == records.back());
}

TEST_CASE("an unknown series or too far a horizon is refused") {
  Feed feed;
  add_series(feed, {"s"});
  CHECK(status_of(feed, "forecast", {{"series", "s"}, {"steps", 2016}}) == 200);
  CHECK(status_of(feed, "forecast", {{"series", "s"}, {"steps", 50'401}}) == 400);
  CHECK(status_of(feed, "forecast", {{"series", "t"}}) == 404);
  CHECK(status_of(feed, "history", {{"series", "t"}}) == 404);
}

TEST_CASE("a deleted or evicted series leaves nothing to the one that takes its place") {
  for (const bool evicts : {false, true}) {
    Feed used;
    Feed fresh;
    for (int hour = 0; hour < 400; ++hour) used.offer(kMondayMs + hour * kHourMs, -hour, "old");
    if (evicts) {
      used.model().limit_memory(used.model().memory_bytes());
      add_series(used, {"brief"});
      CHECK(names_in(used.ask("series")["series"]) == "brief");
      CHECK(!used.model().apply({"series", "brief", true, Request()}));
      used.model().limit_memory(fresh.model().memory_limit());
    } else {
      CHECK(!used.model().apply({"series", "old", true, Request()}));
    }
    for (Feed* feed : {&used, &fresh}) feed->learn_hours(0, 400, noisy_office_traffic);
    CHECK(used.ask("series") == fresh.ask("series"));
    CHECK(used.forecast(300) == fresh.forecast(300));
  }
}

TEST_CASE("a series' latest window is classified") {
  Feed feed;
  feed.model().apply({"patterns", "p", false, Request({}, {{"label", "outage"}, {"values", {9, 9, 0, 0}}})});
  feed.model().apply({"patterns", "q", false, Request({}, {{"label", "steady"}, {"values", {9, 9, 9}}})});
  feed.learn_hours(0, 30, [](int) { return 9; });
  CHECK(feed.ask("classify", {{"series", "s"}})["matches"][0]["label"] == "steady");
  feed.learn_hours(30, 33, [](int) { return 0; });
  CHECK(feed.ask("classify", {{"series", "s"}})["matches"][0] ==
        Json{{"label", "outage"}, {"distance", 0}, {"pattern", "p"}});
}

TEST_CASE("gauges cover the series named, or else a bounded number") {
  Feed bounded(Json{{"gauge_limit", 2}});
  Feed named(Json{{"gauge_series", {"s", "absent"}}});
  add_series(bounded, {"a", "b", "s"});
  add_series(named, {"a", "b", "s"});
  CHECK(gauges_named(bounded, "traffic_actual") == std::map<std::string, double>{{"a", 20}, {"b", 20}});

  const Json record = named.at_hour(3, 35);
  for (const auto& [gauge, field] : {std::pair{"traffic_actual", "value"},
                                     {"traffic_forecast", "predicted"},
                                     {"traffic_lower", "lower"},
                                     {"traffic_upper", "upper"}}) {
    CHECK(gauges_named(named, gauge) == std::map<std::string, double>{{"s", record[field]}});
  }
  CHECK(gauges_named(named, "traffic_next").at("s") == record["forecast"][0]["value"]);
}

TEST_CASE("settings that make no sense are refused by name") {
  for (const char* text :
       {R"({"aggregate":"count"})", R"({"step":"fortnight"})", R"({"lags":[1,1]})", R"({"lags":[0]})",
        R"({"time_zone":"/etc/localtime"})", R"({"time_zone":"Mars/Olympus"})",
        R"({"seasons":"1h","step":"1h"})", R"({"seasons":["1h","1d","1w"]})", R"({"interval":1})",
        R"({"publish_steps":5000})"}) {
    const Json settings = Json::parse(text);
    CHECK_THROWS_WITH_AS(Feed{settings}, doctest::Contains(settings.begin().key().c_str()), SettingsError);
  }
}

TEST_CASE("state that lacks what the method reads is refused") {
  Feed saved(Json{{"method", "window"}});
  saved.learn_hours(0, 20, office_traffic);
  for (const char* other : {R"({"method":"auto"})", R"({"method":"autoregression"})",
                            R"({"method":"window","step":"1h","aggregate":"sum"})"}) {
    const Feed loading(Json::parse(other));
    CHECK_THROWS_AS(load_from_string(loading.model(), save_to_string(saved.model())), DamagedState);
  }
}

TEST_CASE("a saved model goes on under a changed window and history") {
  for (const int window : {3, 150}) {
    Feed before(Json{{"method", "window"}, {"window", 20}});
    before.learn_hours(0, 333, [](int hour) { return hour; });
    Feed after(Json{{"method", "window"}, {"window", window}, {"history", 16}});
    load_from_string(after.model(), save_to_string(before.model()));
    CHECK(after.at_hour(333, 333)["forecast"][0]["value"] == 333 - (window - 1) / 2.0);
  }
}

}  // namespace freshet::traffic
