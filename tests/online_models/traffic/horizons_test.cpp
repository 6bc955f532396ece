#include <Eigen/Dense>
#include <numeric>

#include "online_models/traffic/automatic/trend_bank.hpp"
#include "online_models/traffic/normal/cycle.hpp"
#include "tests/online_models/traffic/site.hpp"

namespace freshet::traffic {
namespace {

std::int64_t month_ms(int month) {
  return (cctz::civil_day(cctz::civil_month(2010, 1) + month) - cctz::civil_day()) * kDayMs;
}

template <class Values>
void learn_steps(Feed& feed, std::int64_t step_ms, int count, Values value_at) {
  Outbox unwanted(false);
  for (int step = 0; step < count; ++step) {
    const std::int64_t ts_ms = kMondayMs + step * step_ms;
    if (const double value = value_at(step); !std::isnan(value))
      feed.model().learn({"s", "", value, ts_ms, ts_ms}, unwanted);
  }
}

double jitter(int step) { return 1 + 0.02 * Random(Random(step).next()).normal(); }

Json span_of(const Feed& feed, Json arguments) {
  arguments["series"] = "s";
  return feed.ask("span", arguments)["spans"][0];
}

}  // namespace

TEST_CASE("the bank forecasts a noisy line as least squares do") {
  constexpr int kValues = 400;
  Random random(1);
  TrendBank bank{};
  std::vector<float> state(bank.restart({}, {kDayMs}, Scale::linear));
  Eigen::MatrixXd times(kValues, 2);
  Eigen::VectorXd values(kValues);
  for (int slot = 0; slot < kValues; ++slot) {
    times.row(slot) << 1, slot;
    values[slot] = -50 + 0.3 * slot + random.normal();
    bank.observe({slot, slot}, 99, false, state);
    bank.observe({slot, slot}, values[slot], true, state);
  }
  const Eigen::Vector2d line = times.colPivHouseholderQr().solve(values);
  for (const int slot : {kValues, kValues + 10})
    CHECK(std::abs(bank.forecast({slot, slot}, state) - line[0] - line[1] * slot) < 1);
}

TEST_CASE("a period is found to a fraction of a step, and none in noise or a random walk") {
  Random random(2);
  std::vector<float> values(512);
  for (const double period : {5.0, 11.3, 37.0, 150.5}) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(std::sin(2 * std::numbers::pi * static_cast<double>(i) / period) +
                                     0.002 * static_cast<double>(i) + 0.2 * random.normal());
    CHECK(find_period(values).value_or(0) == doctest::Approx(period).epsilon(0.02));
  }
  int found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    double walk = 0;
    for (float& value : values) value = static_cast<float>(walk = (trial % 2) * walk + random.normal());
    found += find_period(values) ? 1 : 0;
  }
  CHECK(found < 15);
}

TEST_CASE("a young series is forecast at least as well as by its last week") {
  for (const int days : {8, 14, 28}) {
    CAPTURE(days);
    Site site;
    site.run_exactly(slot_at(days, 0), site_curve);
    CHECK(site.forecast_error(7 * kDaySlots) < 0.015);
  }
}

TEST_CASE("a short series carries its trend on") {
  Feed feed;
  for (int quarter = 0; quarter < 30; ++quarter) feed.sample(month_ms(3 * quarter), 100 + 10 * quarter);
  for (double truth = 400; const Json& point : feed.forecast(8))
    CHECK(std::abs(point["value"].get<double>() - std::exchange(truth, truth + 10)) <= 4);
}

TEST_CASE("a rising count is not forecast to fall") {
  for (const std::int64_t step_ms : {kMinuteMs, kHourMs, kDayMs}) {
    for (const int count : {40, 300, 3000}) {
      INFO(count, " steps of ", step_ms);
      Random random(3);
      double total = 0;
      Feed feed;
      learn_steps(feed, step_ms, count,
                  [&](int step) { return total += poisson(random, 20 + 15 * std::sin(step / 50.0)); });
      for (const Json& point : feed.forecast(400)) {
        REQUIRE(point["value"] >= total);
        total = point["value"];
      }
    }
  }
}

TEST_CASE("forecasts do not jump between bands of horizons") {
  Random random(4);
  double walk = 0;
  Feed feed(Json{{"seasons", Json::array()}});
  feed.learn_hours(0, 3000, [&](int) { return 5000.5 + (walk += 1 + 20 * random.normal()); });
  const Json points = feed.forecast(3000);
  for (std::size_t i = 2; i < points.size(); ++i)
    REQUIRE(std::abs(points[i]["value"].get<double>() - points[i - 1]["value"].get<double>()) < 8);
}

TEST_CASE("times at which a series never has values get no points") {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  Feed days;
  learn_steps(days, kDayMs, 61, [](int day) { return day % 7 < 5 ? 100 * jitter(day) : kNone; });
  const Json points = days.forecast(10);
  CHECK(points.size() == 10);
  for (const Json& point : points) CHECK((point["ts"].get<std::int64_t>() - kMondayMs) / kDayMs % 7 < 5);
  CHECK(days.sample(kMondayMs + 67 * kDayMs, 100)["forecast"][0]["ts"] == kMondayMs + 70 * kDayMs);

  const auto is_open = [](std::int64_t slot) {
    return slot / kDaySlots % 7 < 5 && slot % kDaySlots >= 114 && slot % kDaySlots < 192;
  };
  Feed market;
  learn_steps(market, kSlotMs, 21 * kDaySlots,
              [&](int slot) { return is_open(slot) ? 100 * jitter(slot) : kNone; });
  std::int64_t slot = 21 * kDaySlots;
  for (const Json& point : market.forecast(500)) {
    while (!is_open(slot)) ++slot;
    REQUIRE(point["ts"] == time_of(static_cast<int>(slot++)));
  }

  Random random(5);
  Feed patchy(Json{{"step", "1h"}});
  learn_steps(patchy, kHourMs, 4 * kWeekHours, [&](int) { return random.below(2) == 0 ? 5 : kNone; });
  const Json hours = patchy.forecast(kWeekHours);
  CHECK(hours.back()["ts"].get<std::int64_t>() - hours[0]["ts"].get<std::int64_t>() ==
        (kWeekHours - 1) * kHourMs);
}

TEST_CASE("a season of a series' own length is found") {
  for (const auto& [step_ms, period] :
       {std::pair{10 * kSecondMs, 237.0}, {10 * kSecondMs, 349.0}, {kHourMs, 37.0}, {kDayMs, 10.0}}) {
    const double length = period;
    CAPTURE(length);
    const auto wave = [&](int step) { return 50 + 20 * std::sin(2 * std::numbers::pi * step / length); };
    const int count = static_cast<int>(std::max(18 * length, 600.0));
    Feed feed;
    learn_steps(feed, step_ms, count, [&](int step) { return wave(step) * jitter(step); });
    CHECK(feed.ask("effects", {{"series", "s"}})["cycle"].get<double>() ==
          doctest::Approx(length).epsilon(0.01));
    CHECK(relative_error(feed.forecast(static_cast<int>(length)), count, wave) < 0.05);
  }
}

TEST_CASE("the last day of the month is learned, at daily and hourly steps") {
  for (const int per_day : {1, 24}) {
    CAPTURE(per_day);
    const auto truth = [&](int step) {
      const bool last = (cctz::civil_day(2023, 1, 3) + step / per_day).day() == 1;
      return office_traffic(step * 24 / per_day) * (last ? 2 : 1);
    };
    Feed feed;
    learn_steps(feed, kDayMs / per_day, 400 * per_day, [&](int step) { return truth(step) * jitter(step); });
    const Json points = feed.forecast(60 * per_day);
    for (int step = 400 * per_day; const Json& point : points)
      REQUIRE(point["value"].get<double>() == doctest::Approx(truth(step++)).epsilon(0.12));
  }
}

TEST_CASE("the means of intermittent demand add up, and its median is nil") {
  int nil = 0;
  double forecast = 0;
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed);
    const auto demand = [&](int) { return random.uniform() < 0.25 ? 1.0 + random.below(11) : 0.0; };
    Feed feed;
    learn_steps(feed, kDayMs, 700, demand);
    double sum = 0;
    for (const Json& point : feed.forecast(90)) {
      nil += point["value"] == 0 ? 1 : 0;
      sum += point["mean"].get<double>();
    }
    CHECK(sum == doctest::Approx(135).epsilon(0.35));
    CHECK(span_of(feed, {{"steps", 90}})["total"]["mean"].get<double>() ==
          doctest::Approx(sum).epsilon(1e-3));
    forecast += sum;
  }
  CHECK(nil > 0.95 * 900);
  CHECK(forecast == doctest::Approx(1350).epsilon(0.1));
}

TEST_CASE("quantiles, totals and peaks hold as often as they say") {
  constexpr int kSteps = 48;
  for (const double kept : {0.0, 0.97}) {
    CAPTURE(kept);
    Random random(6);
    std::vector<double> values;
    for (double wander = 0; values.size() < 20'000; wander = kept * wander + 10 * random.normal())
      values.push_back(2000 + office_traffic(std::ssize(values)) + wander + 30 * random.normal());
    Feed feed;
    std::map<std::string, double> held;
    double trials = 0;
    for (int hour = 2000, learned = 0; hour + kSteps < std::ssize(values);
         learned = hour, hour += kSteps + 5, ++trials) {
      feed.learn_hours(learned, hour, [&](int at) { return values[at]; });
      const auto coming = std::span(values).subspan(hour, kSteps);
      const Json point =
          feed.ask("forecast",
                   {{"series", "s"}, {"steps", 10}, {"quantiles", "0.25,0.99"}})["forecasts"][0]["points"][9];
      for (const char* quantile : {"q0.25", "q0.99"}) held[quantile] += coming[9] <= point[quantile] ? 1 : 0;
      const Json span = span_of(feed, {{"steps", kSteps}});
      const auto holds = [&](const char* what, double value) {
        held[what] += span[what]["lower"] <= value && value <= span[what]["upper"] ? 1 : 0;
      };
      holds("total", std::accumulate(coming.begin(), coming.end(), 0.0));
      holds("peak", std::ranges::max(coming));
    }
    CHECK(std::abs(held["q0.25"] / trials - 0.25) < 0.07);
    CHECK(held["q0.99"] / trials > 0.97);
    CHECK(std::abs(held["total"] / trials - 0.9) < 0.08);
    CHECK(std::abs(held["peak"] / trials - 0.9) < 0.08);
  }
}

TEST_CASE("a span lies between days or times") {
  Feed feed(Json{{"time_zone", "Europe/Berlin"}});
  feed.learn_hours(0, 4 * kWeekHours, noisy_office_traffic);
  const Json span = span_of(feed, {{"from", "2023-02-06"}, {"to", "2023-02-07"}});
  CHECK(span["slots"] == 48);
  CHECK(span["from"] == kMondayMs + 5 * kWeekMs - kHourMs);
  CHECK(span["total"]["value"].get<double>() == doctest::Approx(47'800).epsilon(0.02));
  CHECK(span["peak"]["value"].get<double>() == doctest::Approx(1530).epsilon(0.03));
  CHECK(span_of(feed, {{"to", "2023-01-01"}})["total"].is_null());
  for (const Json& wrong :
       {Json{{"to", "2053-01-01"}}, Json{{"to", "soon"}}, Json{{"to", "2023-03-01"}, {"steps", 3}},
        Json{{"from", "2023-03-02"}, {"to", "2023-03-01"}}})
    CHECK_FALSE(answer(*kind().query("span"), feed.model(), Request({}, wrong)).has_value());
}

TEST_CASE("nothing goes outside the bounds") {
  for (const std::string& method : kind().methods) {
    CAPTURE(method);
    Feed feed(Json{{"method", method}, {"bounds", {10.5, 100}}});
    feed.learn_hours(0, 500, [](int hour) {
      return std::clamp(office_traffic(hour) * jitter(hour) / 8 - 60, 10.5, 100.0);
    });
    const Json answer = feed.ask("forecast", {{"series", "s"}, {"steps", 300}, {"quantiles", "0.001,0.999"}});
    for (const Json& point : answer["forecasts"][0]["points"]) {
      for (const char* field : {"value", "mean", "lower", "upper", "q0.001", "q0.999"})
        REQUIRE((point[field] >= 10.5 && point[field] <= 100));
    }
    const Json span = span_of(feed, {{"steps", 300}});
    CHECK(span["peak"]["upper"] <= 100);
    CHECK(span["total"]["upper"] <= 30'000);
  }
}

TEST_CASE("four weeks ahead at one-minute steps") {
  constexpr int kWeekMinutes = 7 * 1440;
  const auto truth = [](int minute) { return site_curve(minute / 5); };
  Feed feed;
  learn_steps(feed, kMinuteMs, 3 * kWeekMinutes, [&](int minute) { return truth(minute) * jitter(minute); });
  const Json points = feed.forecast(4 * kWeekMinutes);
  CHECK(points.size() == 4 * kWeekMinutes);
  CHECK(relative_error(points, 3 * kWeekMinutes, truth) < 0.02);
}

}  // namespace freshet::traffic
