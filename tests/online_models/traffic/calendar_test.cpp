#include <fmt/format.h>

#include <set>

#include "tests/online_models/traffic/site.hpp"

namespace freshet::traffic {
namespace {

void put_day(const Feed& feed, const std::string& id, const Json& body) {
  const Command command{"calendar", id, false, Request({}, body)};
  std::ranges::find(kind().commands, "calendar", &CommandSpec::collection)->check(command);
  REQUIRE_FALSE(feed.model().apply(command));
}

std::string date_text(cctz::civil_day day) {
  return fmt::format("{}-{:02}-{:02}", day.year(), day.month(), day.day());
}
/// Counted from kMondayMs.
std::string date_text(int day) { return date_text(cctz::civil_day(2023, 1, 2) + day); }
std::int64_t ms_of(cctz::civil_day day) { return (day - cctz::civil_day()) * kDayMs; }

bool is_black_friday(cctz::civil_day day) {
  return day.month() == 11 && day.day() >= 23 && day.day() <= 29 &&
         cctz::get_weekday(day) == cctz::weekday::friday;
}

/// Learns from 2018 to just before the sixth, and returns the forecasts for it and the week after.
template <class IsSpecial>
Json sixth_special_day(Feed& feed, IsSpecial is_special) {
  Random random(1);
  cctz::civil_day day(2018, 1, 1);
  for (; day.year() < 2023 || !is_special(day + 10); ++day)
    feed.sample(ms_of(day), std::rint((is_special(day) ? 3000 : 1000) * (1 + 0.03 * random.normal())));
  const Json points = feed.forecast(18);
  return {points[10]["value"], points[11]["value"], points[17]["value"]};
}

void check_only_first_is_tripled(const Json& values) {
  CHECK(values[0].get<double>() == doctest::Approx(3000).epsilon(0.08));
  CHECK(values[1].get<double>() == doctest::Approx(1000).epsilon(0.05));
  CHECK(values[2].get<double>() == doctest::Approx(1000).epsilon(0.05));
}

}  // namespace

TEST_CASE("the sixth Black Friday is forecast as the five before it were, with a calendar or none") {
  Feed told;
  for (cctz::civil_day day(2018, 1, 1); day.year() < 2024; ++day) {
    if (is_black_friday(day))
      put_day(told, date_text(day), {{"name", "Black Friday"}, {"date", date_text(day)}});
  }
  check_only_first_is_tripled(sixth_special_day(told, is_black_friday));
  CHECK(told.ask("incidents")["incidents"].empty());
  const Json effect = told.ask("effects", {{"series", "s"}})["effects"].at(0);
  CHECK(effect["name"] == "Black Friday");
  CHECK(effect["days"] == 5);
  CHECK(effect["factor"].get<double>() == doctest::Approx(3).epsilon(0.05));

  Feed untold;
  check_only_first_is_tripled(sixth_special_day(untold, is_black_friday));
}

TEST_CASE("Easter and fixed dates are found without a calendar") {
  const std::set<cctz::civil_day> easters{cctz::civil_day(2018, 4, 1),  cctz::civil_day(2019, 4, 21),
                                          cctz::civil_day(2020, 4, 12), cctz::civil_day(2021, 4, 4),
                                          cctz::civil_day(2022, 4, 17), cctz::civil_day(2023, 4, 9)};
  Feed moving;
  check_only_first_is_tripled(
      sixth_special_day(moving, [&](cctz::civil_day day) { return easters.contains(day); }));
  Feed fixed;
  check_only_first_is_tripled(
      sixth_special_day(fixed, [](cctz::civil_day day) { return day.month() == 7 && day.day() == 14; }));
}

TEST_CASE("holidays are forecast by the hour and page nobody, but an outage on one does") {
  const std::set<int> holidays{15, 24, 37, 46};
  const auto truth = [&](int slot) {
    return holidays.contains(slot / kDaySlots) ? 140 + 0.3 * site_curve(slot) : site_curve(slot);
  };
  Site site;
  for (const int day : holidays)
    put_day(site, std::to_string(day), {{"name", "holiday"}, {"date", date_text(day)}});
  site.settle(slot_at(37, 0), truth);
  CHECK(site.forecast_error(9 * kDaySlots, truth) < 0.03);
  CHECK(site.forecast_error(kDaySlots, truth) < 0.06);
  site.settle(slot_at(46, 12), truth);
  CHECK(site.incidents().empty());
  CHECK(count_anomalies(site.run_at(slot_at(46, 13), 0)) == 12);
}

TEST_CASE("with no calendar, an odd day does not echo a week later") {
  for (const double factor : {0.4, 0.85, 2.0}) {
    CAPTURE(factor);
    Site site;
    site.settle(slot_at(30, 0));
    site.run_at(slot_at(31, 0), factor);
    site.settle(slot_at(37, 0));
    CHECK(site.forecast_error(kDaySlots) < 0.04);
  }
}

TEST_CASE("planned work is no incident for its own series, but running over is") {
  Site site;
  put_day(site, "a",
          {{"name", "work"}, {"date", "2023-01-18T12:00:00Z"}, {"end", "2023-01-18 13:00"}, {"series", "s"}});
  put_day(site, "b",
          {{"name", "work"},
           {"date", time_of(slot_at(18, 9))},
           {"end", "2023-01-20T11:00+01:00"},
           {"series", "s"}});
  put_day(site, "c", {{"name", "work"}, {"date", date_text(18)}, {"series", "other"}});
  site.settle(slot_at(16, 12));
  CHECK(count_anomalies(site.run_at(slot_at(16, 13), 0)) == 0);
  site.settle(slot_at(18, 9));
  CHECK(site.forecast(6)[5]["value"] < 100);
  CHECK(count_anomalies(site.run_at(slot_at(18, 10), 0)) == 0);
  CHECK(count_anomalies(site.run_at(slot_at(18, 11), 0)) == 12);
  CHECK(site.ask("calendar", {{"series", "s"}})["calendar"].size() == 2);
}

TEST_CASE("entries are replaced, deleted, listed in pages and carried into a rebuild") {
  const Feed feed;
  for (const char* id : {"c", "a", "b", "a"})
    put_day(feed, id, {{"name", id}, {"date", "2024-12-25 00:00:00"}});
  put_day(feed, "d", {{"name", "sale"}, {"date", "2024-12-26"}, {"end", "2024-12-31"}, {"series", "eu"}});
  REQUIRE_FALSE(feed.model().apply({"calendar", "b", true, Request()}));
  const Feed rebuilt(Json{{"time_zone", "Asia/Tokyo"}});
  rebuilt.model().take_descriptions(feed.model());
  const Json page = rebuilt.ask("calendar", {{"limit", 2}});
  CHECK(page["calendar"][0] ==
        Json{{"id", "a"}, {"name", "a"}, {"date", "2024-12-25"}, {"end", nullptr}, {"series", nullptr}});
  CHECK(page["next"] == "c");
  CHECK(rebuilt.ask("calendar", {{"after", "c"}})["calendar"].at(0)["end"] == "2024-12-31");

  for (const Json& wrong :
       {Json{{"date", "2024-02-30"}}, Json{{"date", "20241225"}}, Json{{"date", "2024-12-25T02:00"}},
        Json{{"date", "2024-12-25"}, {"end", "2024-12-24"}},
        Json{{"date", "2024-12-25"}, {"end", "2026-12-24"}}}) {
    Json body = wrong;
    body["name"] = "x";
    CHECK_THROWS_AS(put_day(feed, "x", body), BadRequest);
  }
}

}  // namespace freshet::traffic
