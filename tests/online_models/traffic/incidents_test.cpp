#include "online_models/core/archive.hpp"
#include "online_models/traffic/incidents/tail.hpp"
#include "tests/online_models/traffic/site.hpp"

namespace freshet::traffic {
namespace {

constexpr int kStart = slot_at(16, 12);
constexpr int kHour = 12;

double gauge(const Feed& feed, std::string_view name) {
  for (const Gauge& each : feed.model().report().gauges) {
    if (each.name == name) return each.value;
  }
  throw std::out_of_range("no such gauge");
}

void accept(const Feed& feed) { REQUIRE_FALSE(feed.model().apply({"incidents", "s", true, Request()})); }

/// Those of a month, after the first eight days, as a mean over `series`.
template <class Draw>
double pages_per_month(int series, Draw draw) {
  double pages = 0;
  for (int seed = 0; seed < series; ++seed) {
    Feed feed;
    Random random(100 + seed);
    Outbox unwanted(false);
    for (int slot = 0; slot < slot_at(38, 0); ++slot)
      feed.model().learn({"s", "", static_cast<double>(draw(random, slot)), time_of(slot), time_of(slot)},
                         unwanted);
    const Json answer = feed.ask("incidents");
    for (const Json& incident : answer["incidents"])
      pages += incident["start"] >= time_of(slot_at(8, 0)) ? 1 : 0;
  }
  return pages / series;
}

}  // namespace

TEST_CASE("a tail gives Gaussian noise its own deviations, and heavy noise fewer") {
  Random random(1);
  Tail gaussian{};
  Tail pareto{};
  for (int count = 1; count < 100'000; ++count) {
    gaussian.learn(std::max(static_cast<float>(random.normal() * std::sqrt(std::numbers::pi / 2)), 0.0F),
                   static_cast<float>(count));
    pareto.learn(static_cast<float>(std::pow(1 - random.uniform(), -1 / 3.0)), static_cast<float>(count));
  }
  CHECK(gaussian.as_gaussian(3 * std::sqrt(std::numbers::pi_v<float> / 2), 0) ==
        doctest::Approx(3).epsilon(0.1));
  // One value in 100³ is above 100, as one Gaussian value in as many is above 4.75.
  CHECK(pareto.as_gaussian(100, 0) == doctest::Approx(4.75).epsilon(0.1));
}

TEST_CASE("an outage is one incident, flagged throughout, and its recovery is none") {
  for (const std::string& method : kind().methods) {
    CAPTURE(method);
    Site site(Json{{"method", method}});
    site.settle(kStart);
    const auto during = site.run_at(kStart + 3 * kHour, 0);
    for (int slot = kStart; const Json& record : during) {
      REQUIRE(record["anomaly"] == true);
      REQUIRE(record["incident"] == time_of(kStart));
      REQUIRE(record["expected"].get<double>() == doctest::Approx(site_curve(slot++)).epsilon(0.08));
    }
    CHECK(during.back()["predicted"].get<double>() < 100);
    CHECK(site.incidents({{"open", true}}).at(0)["end"].is_null());
    CHECK(site.incidents({{"open", false}}).empty());

    const auto after = site.run(kStart + 8 * kDaySlots);
    CHECK(count_anomalies(after) == 0);
    CHECK(after.at(3)["incident"].is_null());
    const Json incidents = site.incidents();
    REQUIRE(incidents.size() == 1);
    CHECK(incidents[0]["end"] == time_of(kStart + 3 * kHour));
    CHECK(incidents[0]["kind"] == "outage");
    CHECK(incidents[0]["size"] == "0% of normal");
  }
}

TEST_CASE("each kind of trouble is one incident, with its kind, direction and size") {
  const auto times = [](double factor) { return [factor](int slot) { return factor * site_curve(slot); }; };
  struct Case {
    const char* kind;
    const char* direction;
    int slots;
    int due;
    Site::Curve mean;
    const char* size;
  };
  for (const Case& trouble : std::vector<Case>{
           {"drop", "down", kHour, 1, times(0.4), "40% of normal"},
           {"surge", "up", kHour, 1, times(3), "3.0 times normal"},
           {"spike", "up", 1, 0, times(20), "times normal"},
           {"drop", "down", kHour, 6,
            [](int slot) { return (1 - 0.07 * (slot - kStart)) * site_curve(slot); }, "% of normal"},
           {"drop", "down", 9 * kHour, 8 * kHour,
            [](int slot) { return (1 - 0.006 * (slot - kStart)) * site_curve(slot); }, "% of normal"},
           {"variability", "up", 6 * kHour, 3 * kHour,
            [](int slot) { return (slot % 2 == 0 ? 0.88 : 1.12) * site_curve(slot); },
            "times its normal variability"},
       }) {
    INFO(std::string(trouble.kind), " for ", trouble.slots);
    Site site;
    site.settle(kStart);
    site.settle(kStart + trouble.slots, trouble.mean);
    site.settle(kStart + 8 * kDaySlots);
    const Json incidents = site.incidents();
    INFO(incidents.dump());
    REQUIRE(incidents.size() == 1);
    CHECK(incidents[0]["kind"] == trouble.kind);
    CHECK(incidents[0]["direction"] == trouble.direction);
    CHECK(incidents[0]["start"] <= time_of(kStart + trouble.due));
    CHECK(std::abs(incidents[0]["end"].get<std::int64_t>() - time_of(kStart + trouble.slots)) <= kHourMs);
    CHECK(incidents[0]["size"].get<std::string>().ends_with(
        std::string_view(trouble.size).substr(std::isdigit(*trouble.size) != 0 ? 3 : 0)));
  }
}

TEST_CASE("a flat line at an ordinary level is an incident") {
  Site site;
  site.settle(kStart);
  site.run_exactly(kStart + 2 * kHour, [](int) { return std::rint(site_curve(kStart + kHour)); });
  const Json incidents = site.incidents({{"open", true}});
  REQUIRE(incidents.size() == 1);
  CHECK(incidents[0]["kind"] == "flat_line");
  CHECK(incidents[0]["start"] <= time_of(kStart + kHour + 3));
  site.settle(kStart + 3 * kHour);
  CHECK(site.incidents({{"open", true}}).empty());
}

TEST_CASE("an incident spoils neither the next day nor the next week") {
  for (const double factor : {0.0, 0.5, 3.0}) {
    CAPTURE(factor);
    Site site;
    site.settle(kStart);
    site.run_at(kStart + 6 * kHour, factor);
    const Json points = site.forecast(2 * kDaySlots);
    CHECK(relative_error(Json(points.begin() + 3 * kDaySlots / 2, points.end()),
                         site.slot() + 3 * kDaySlots / 2, site_curve) < 0.06);
    for (const int days : {1, 7}) {
      site.settle(kStart + days * kDaySlots - 3 * kHour);
      CHECK(site.forecast_error(10 * kHour) < 0.04);
    }
    CHECK(site.incidents().size() == 1);
  }
}

TEST_CASE("a lasting change is accepted within two days, and is one incident") {
  for (const double factor : {2.0, 0.4, 0.03, 50.0}) {
    CAPTURE(factor);
    Site site;
    site.settle(kStart);
    CHECK(count_anomalies(site.run_at(kStart + 20 * kHour, factor)) > 19 * kHour);
    site.run_at(kStart + 2 * kDaySlots, factor);
    const auto later = site.run_at(kStart + 12 * kDaySlots, factor);
    CHECK(count_anomalies(later) <= 3);
    CHECK(later.back()["expected"].get<double>() ==
          doctest::Approx(factor * site_curve(site.slot())).epsilon(0.1));
    REQUIRE(site.incidents().size() == 1);
    CHECK(site.incidents()[0]["accepted"] == true);
    CHECK(site.run_at(site.slot() + 2, 0).back()["anomaly"] == true);
  }
}

TEST_CASE("a command accepts a change at once, even silence") {
  for (const double factor : {2.0, 0.0}) {
    CAPTURE(factor);
    Site site;
    site.settle(kStart);
    site.run_at(kStart + kHour, factor);
    accept(site);
    CHECK(site.incidents({{"open", true}}).empty());
    CHECK(site.model().report().sizes.at("open_incidents") == 0);
    CHECK(count_anomalies(site.run_at(kStart + 9 * kDaySlots, factor)) == 0);
    CHECK(site.incidents().size() == 1);
  }
}

TEST_CASE("silence stays an incident, through nights that are silent anyway") {
  const auto daytime = [](int slot) { return std::max(site_curve(slot) - 230, 0.0); };
  Site site;
  site.settle(kStart, daytime);
  const auto during = site.run_at(kStart + 16 * kDaySlots, 0);
  for (const Json& record : during) REQUIRE(record["incident"] == time_of(kStart));
  CHECK(during.back()["expected"].get<double>() == doctest::Approx(daytime(site.slot())).epsilon(0.1));
  site.settle(site.slot() + 8 * kDaySlots, daytime);
  CHECK(site.incidents({{"open", true}}).empty());
  CHECK(site.incidents()[0]["start"] == time_of(kStart));
}

TEST_CASE("a new nightly job pages twice, and a second outage as the first did") {
  const auto with_job = [](int slot) { return site_curve(slot) + (slot % kDaySlots / 6 == 4 ? 600 : 0); };
  Site site;
  site.settle(kStart);
  site.settle(kStart + 10 * kDaySlots, with_job);
  CHECK(site.incidents().size() == 2);
  for (int outage = 1; outage <= 6; ++outage) {
    site.settle(kStart + (10 + 2 * outage) * kDaySlots + outage * kHour, with_job);
    CHECK(count_anomalies(site.run_at(site.slot() + 3, 0)) == 3);
  }
}

TEST_CASE("a shop that closes at weekends is learned, not paged for") {
  const auto weekdays = [](int slot) { return slot / kDaySlots % 7 < 5 ? site_curve(slot) : 0; };
  Site site;
  site.settle(slot_at(50, 0), weekdays);
  for (const Json& incident : site.incidents()) CHECK(incident["start"] < time_of(slot_at(8, 0)));
}

TEST_CASE("a first weekend that begins at a stroke pages nobody") {
  Feed feed;
  feed.learn_hours(0, 6 * kWeekHours, noisy_office_traffic);
  CHECK(feed.ask("incidents")["incidents"].empty());
}

TEST_CASE("one direction can be watched alone") {
  for (const auto& [direction, watched, other] : {std::tuple{"down", 0.3, 3.0}, {"up", 3.0, 0.3}}) {
    Site site(Json{{"direction", direction}});
    site.settle(kStart);
    CHECK(count_anomalies(site.run_at(kStart + kHour, other)) == 0);
    CHECK(site.incidents().empty());
    CHECK(count_anomalies(site.run_at(kStart + 2 * kHour, watched)) == kHour);
    site.settle(kStart + 8 * kDaySlots);
    REQUIRE(site.incidents().size() == 1);
    CHECK(site.incidents()[0]["start"] == time_of(kStart + kHour));
    CHECK(site.incidents()[0]["direction"] == direction);
  }
}

TEST_CASE("sensitivity decides how small a change is an incident") {
  const auto pages = [](double sensitivity, double factor) {
    Site site(Json{{"sensitivity", sensitivity}});
    site.settle(kStart);
    return count_anomalies(site.run_at(kStart + 4, factor)) > 0;
  };
  CHECK_FALSE(pages(1, 0.88));
  CHECK(pages(3, 0.88));
  CHECK(pages(1, 0.65));
  CHECK_FALSE(pages(0.25, 0.65));
  CHECK(pages(0.25, 0));
}

TEST_CASE("noise, quiet nights and a change of clocks page at most once in ten months") {
  constexpr int kSeries = 20;
  const auto student = [](Random& random) {
    const double a = random.normal();
    const double b = random.normal();
    const double c = random.normal();
    return random.normal() / std::sqrt((a * a + b * b + c * c) / 3);
  };
  const auto site_at = [](Random& random, int slot) {
    return poisson(random, site_curve(slot) * (1 + 0.03 * random.normal()));
  };
  CHECK(pages_per_month(kSeries, [](Random& random, int) { return 100 + 10 * random.normal(); }) <= 0.1);
  CHECK(pages_per_month(kSeries, [](Random& random, int) { return random.normal(); }) <= 0.1);
  for (const double mean : {0.02, 0.7, 6.0})
    CHECK(pages_per_month(kSeries, [&](Random& random, int) { return poisson(random, mean); }) <= 0.1);
  CHECK(pages_per_month(kSeries, [&](Random& random, int) { return 100 + 5 * student(random); }) <= 0.1);
  CHECK(pages_per_month(kSeries, [](Random& random, int) { return 100 * std::exp(random.normal()); }) <= 0.1);
  CHECK(pages_per_month(kSeries, [](Random& random, int slot) {
          return poisson(random, (site_curve(slot) - 200) / 25);
        }) <= 0.1);
  for (const int shift : {kHour, -kHour})
    CHECK(pages_per_month(kSeries, [&](Random& random, int slot) {
            return site_at(random, slot + (slot > slot_at(20, 1) ? shift : 0));
          }) <= 0.1);
}

TEST_CASE("a late value takes back the incident that its absence opened") {
  Site site;
  site.settle(kStart);
  site.run_at(kStart + 1, 0);
  REQUIRE(site.incidents().size() == 1);
  const Json corrected = site.sample(time_of(kStart), site_curve(kStart));
  CHECK(corrected["incident"].is_null());
  CHECK(site.incidents().empty());
  CHECK(site.model().report().sizes.at("open_incidents") == 0);
}

TEST_CASE("an open incident outlasts saving and loading") {
  Site site;
  site.settle(kStart);
  site.run_at(kStart + kHour, 0);
  auto loaded = kind().make(Json::object());
  load_from_string(*loaded, save_to_string(site.model()));
  site.replace(std::move(loaded));
  CHECK(site.run_at(kStart + 2 * kHour, 0).back()["incident"] == time_of(kStart));
}

TEST_CASE("the peak ahead is the coming demand, also in an outage") {
  Site site(Json{{"peak_ahead", "2h"}});
  site.settle(slot_at(16, 8));
  CHECK(gauge(site, "traffic_peak_ahead") ==
        doctest::Approx(site_curve(site.slot() + 2 * kHour)).epsilon(0.06));
  site.run_at(slot_at(16, 10), 0);
  CHECK(gauge(site, "traffic_next") < 20);
  CHECK(gauge(site, "traffic_peak_ahead") ==
        doctest::Approx(site_curve(site.slot() + 2 * kHour)).epsilon(0.06));
}

TEST_CASE("incidents come newest first, in pages that merge, and each has a gauge up to a limit") {
  constexpr int kSeries = 1100;
  const Json settings{{"gauge_limit", 0}, {"method", "window"}};
  std::array<Feed, 2> shards{Feed(settings), Feed(settings)};
  Feed whole(settings);
  for (int series = 0; series < kSeries; ++series) {
    for (int slot = 0; slot < 70; ++slot) {
      for (Feed* feed : {&whole, &shards[series % 2]})
        feed->offer(time_of(slot),
                    slot < 60 + series % 5 ? 100 + slot % 3
                    : series < 5           ? 0
                                           : 900,
                    std::to_string(series));
    }
  }
  std::int64_t newest = time_of(70);
  std::size_t listed = 0;
  for (Json arguments{{"limit", 300}}; !arguments.contains("after") || !arguments["after"].is_null();) {
    const Json page = whole.ask("incidents", arguments);
    REQUIRE(kind()
                .query("incidents")
                ->merge({shards[0].ask("incidents", arguments), shards[1].ask("incidents", arguments)},
                        Request({}, arguments)) == page);
    for (const Json& incident : page["incidents"])
      REQUIRE(std::exchange(newest, incident["start"]) >= incident["start"]);
    listed += page["incidents"].size();
    arguments["after"] = page["next"];
  }
  CHECK(listed == kSeries);
  const Report report = whole.model().report();
  CHECK(report.sizes.at("open_incidents") == kSeries);
  CHECK(report.gauges.size() == 1000);
  CHECK(std::ranges::count(report.gauges, "outage",
                           [](const Gauge& each) { return each.labels.at("kind"); }) == 5);
  CHECK(whole.model().notice().starts_with("gauge_limit"));
}

}  // namespace freshet::traffic
