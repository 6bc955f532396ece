#include "online_models/traffic/uncertainty/distribution.hpp"
#include "tests/online_models/traffic/site.hpp"

namespace freshet::traffic {
namespace {

constexpr int kSettled = slot_at(21, 6);

/// Counts with the mean `curve`, or their running total.
struct Counts : Feed {
  explicit Counts(std::int64_t step, bool adds_up = false) : step_ms(step), is_total(adds_up) {}

  void run(int end, const Site::Curve& curve) {
    Outbox unwanted(false);
    for (; slot < end; ++slot) {
      newest = (is_total ? newest : 0) + poisson(random, curve(slot));
      model().learn({"s", "", newest, kMondayMs + slot * step_ms, kMondayMs + slot * step_ms}, unwanted);
    }
  }
  [[nodiscard]] Json span(int steps) const {
    return ask("span", {{"series", "s"}, {"steps", steps}})["spans"][0];
  }

  std::int64_t step_ms;
  bool is_total;
  Random random{3};
  int slot = 0;
  double newest = 0;
};

Site::Curve constant(double level) {
  return [=](int) { return level; };
}

}  // namespace

TEST_CASE("after an outage of any length, no other is forecast") {
  for (const int hours : {2, 14, 48}) {
    CAPTURE(hours);
    Site site;
    site.settle(kSettled);
    site.settle(kSettled + 12 * hours, constant(0));
    site.settle(site.slot() + 36);
    CHECK(site.forecast_error(kDaySlots) < 0.05);
    const Json point = site.forecast(100).back();
    CHECK(point["lower"].get<double>() > 0.6 * point["value"].get<double>());
  }
}

TEST_CASE("forecasts follow an accepted change at once") {
  for (const double factor : {0.5, 2.0}) {
    CAPTURE(factor);
    const auto changed = [&](int slot) { return factor * site_curve(slot); };
    Site site;
    site.settle(kSettled);
    site.settle(kSettled + 72, changed);
    site.model().apply({"incidents", "s", true, Request()});
    CHECK(site.forecast_error(1, changed) < 0.1);
    CHECK(site.forecast_error(kDaySlots, changed) < 0.06);
  }
}

TEST_CASE("one step in a daily series is no trend") {
  for (const double level : {500.0, 2000.0}) {
    Counts counts(kDayMs);
    counts.run(280, constant(1000));
    counts.run(300, constant(level));
    CHECK(counts.forecast(365).back()["value"].get<double>() == doctest::Approx(level).epsilon(0.15));
  }
}

TEST_CASE("a running total keeps its pace, and no bound lies below it") {
  Counts daily(kDayMs, true);
  daily.run(400, constant(50));
  const Json points = daily.forecast(365);
  CHECK(points.back()["value"].get<double>() - daily.newest == doctest::Approx(365 * 50).epsilon(0.08));
  for (const Json& point : points) CHECK(point["lower"].get<double>() >= daily.newest);

  Counts hourly(kHourMs, true);
  hourly.run(1460, [](int hour) { return 1000 + 600 * std::sin(hour * std::numbers::pi / 12); });
  CHECK(hourly.forecast(168).back()["value"].get<double>() - hourly.newest ==
        doctest::Approx(168'000).epsilon(0.1));
}

TEST_CASE("noise about a constant has no trend, and the peak that such noise has") {
  Counts counts(kMinuteMs);
  counts.run(20'000, constant(100));
  CHECK(counts.span(43'200)["total"]["value"].get<double>() == doctest::Approx(4'320'000).epsilon(0.01));
  // The median of the highest of 1,440 Gaussian values lies 3.3 deviations out.
  CHECK(counts.span(1440)["peak"]["value"].get<double>() == doctest::Approx(133).epsilon(0.05));
}

TEST_CASE("rare orders show in high quantiles and in the peak") {
  Counts counts(kDayMs);
  counts.run(500, [](int day) { return Random(Random(day).next()).uniform() < 0.05 ? 60 : 0; });
  const Json next = counts.ask("forecast", {{"series", "s"}, {"steps", 1}, {"quantiles", {"0.9", "0.99"}}});
  CHECK(next["forecasts"][0]["points"][0]["q0.9"] == 0);
  CHECK(next["forecasts"][0]["points"][0]["q0.99"].get<double>() == doctest::Approx(66).epsilon(0.15));
  CHECK(counts.span(365)["peak"]["value"].get<double>() == doctest::Approx(74).epsilon(0.15));
  CHECK(counts.span(5)["total"]["value"] == 0);
}

TEST_CASE("the mean of a clean trend is its median") {
  Feed feed;
  for (int day = 1; day <= 100; ++day) REQUIRE(feed.offer(kMondayMs + day * kDayMs, 50 * day) == "");
  CHECK(feed.forecast(1)[0]["mean"].get<double>() == doctest::Approx(5050).epsilon(0.001));
}

TEST_CASE("a Bell runs from the logistic distribution to Gauss's") {
  CHECK(Bell{0}.distance(0.99) == doctest::Approx(std::log(99)));
  CHECK(Bell{1}.distance(0.999) / Bell{1}.distance(0.95) == doctest::Approx(3.090 / 1.645).epsilon(0.02));
}

}  // namespace freshet::traffic
