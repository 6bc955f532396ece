#include <set>

#include "online_models/traffic/uncertainty/horizons.hpp"
#include "tests/online_models/traffic/site.hpp"

namespace freshet::traffic {
namespace {

constexpr int kSettledHour = 6 * kWeekHours + 10;

/// Over several series, so that their youth counts too.
template <class Draw>
double anomaly_rate(Draw draw) {
  constexpr int kSeries = 8;
  constexpr int kHours = 3000;
  double anomalies = 0;
  for (int series = 0; series < kSeries; ++series) {
    Feed feed;
    feed.learn_hours(0, kHours, draw);
    anomalies += static_cast<double>(feed.counter("anomalies"));
  }
  return anomalies / (kSeries * kHours);
}

}  // namespace

TEST_CASE("every probe arrives at its slot, and no other takes its place before") {
  std::map<std::size_t, std::int64_t> waiting;
  std::set<std::int64_t> horizons;
  for (std::int64_t slot = 1000; slot < 6000; ++slot) {
    for_each_arrival(slot, [&](ProbePlace place) {
      if (waiting.contains(place.cell) && waiting[place.cell] == slot) waiting.erase(place.cell);
    });
    for_each_departure(slot, 0, [&](ProbePlace place, std::int64_t ahead) {
      REQUIRE(place.cell < kProbeCells);
      REQUIRE(band_of(ahead) == place.band);
      REQUIRE(waiting.emplace(place.cell, slot + ahead).second);
      horizons.insert(ahead);
    });
  }
  for (std::int64_t ahead = 2; ahead <= 48; ++ahead) CHECK(horizons.contains(ahead));
}

TEST_CASE("intervals hold as asked at each horizon, though errors grow with it") {
  constexpr int kFrom = 2000;
  constexpr int kTo = 20'000;
  constexpr int kEvery = 13;
  constexpr int kFarthest = 100;
  Random random(4);
  std::vector<double> values;
  for (double wander = 0; values.size() < kTo + kFarthest + kEvery;
       wander = 0.98 * wander + 20 * random.normal()) {
    values.push_back(office_traffic(std::ssize(values)) + 1000 + wander);
  }
  for (const auto& [method, interval] : {std::pair{"auto", 0.9}, {"auto", 0.6}, {"exponential_decay", 0.9}}) {
    Feed feed(Json{{"method", method}, {"interval", interval}});
    std::map<int, double> covered{{1, 0}, {3, 0}, {24, 0}, {kFarthest, 0}};
    double trials = 0;
    for (int hour = kFrom, learned = 0; hour < kTo; learned = hour, hour += kEvery, ++trials) {
      feed.learn_hours(learned, hour, [&](int at) { return values[at]; });
      const Json points = feed.forecast(kFarthest);
      for (auto& [ahead, count] : covered) {
        const double value = values[hour + ahead - 1];
        count += points[ahead - 1]["lower"] <= value && value <= points[ahead - 1]["upper"] ? 1 : 0;
      }
    }
    // A flat forecast of a daily cycle is right after whole days and wrong between them.
    if (method != std::string("auto")) covered.erase(24);
    for (const auto& entry : covered) {
      INFO(std::string(method), " at ", interval, ", ", entry.first, " ahead");
      CHECK(std::abs(entry.second / trials - interval) < 0.06);
    }
  }
}

TEST_CASE("noise is an anomaly less than once in a thousand") {
  Random random(5);
  for (const double mean : {0.0, 2.0, 3.0, 4.0, 1000.0}) {
    CAPTURE(mean);
    CHECK(anomaly_rate([&](int) { return mean + random.normal(); }) < 1e-3);
  }
  for (const double mean : {0.005, 0.05, 0.5, 3.0, 7.0, 12.0, 100.0}) {
    CAPTURE(mean);
    CHECK(anomaly_rate([&](int) { return poisson(random, mean); }) < 1e-3);
  }
}

TEST_CASE("one spike is flagged, and spoils neither this week nor the next") {
  for (const int spike_hour : {kSettledHour, 100}) {
    CAPTURE(spike_hour);
    Feed spiked;
    Feed calm;
    spiked.learn_hours(0, spike_hour, noisy_office_traffic);
    calm.learn_hours(0, spike_hour + 1, noisy_office_traffic);
    CHECK(spiked.at_hour(spike_hour, 1000 * office_traffic(spike_hour))["anomaly"] == true);
    for (int from = spike_hour + 1; from < spike_hour + 2 * kWeekHours; from += kWeekHours) {
      for (Feed* feed : {&spiked, &calm}) {
        feed->model().reset_report();
        feed->learn_hours(from, from + kWeekHours, noisy_office_traffic);
      }
      CHECK(spiked.score("model", Measure::absolute_error) <
            1.1 * calm.score("model", Measure::absolute_error));
      CHECK(spiked.counter("anomalies") <= calm.counter("anomalies"));
    }
    CHECK(spiked.at_hour(spike_hour + 2 * kWeekHours + 1, 5000)["anomaly"] == true);
  }
}

TEST_CASE("a spike among the very first values wears off") {
  for (const int spike_hour : {0, 3, 20}) {
    CAPTURE(spike_hour);
    Feed feed;
    feed.learn_hours(0, kSettledHour,
                     [&](int hour) { return noisy_office_traffic(hour) * (hour == spike_hour ? 1000 : 1); });
    CHECK(relative_error(feed.forecast(kWeekHours), kSettledHour, office_traffic) < 0.05);
    CHECK(feed.at_hour(kSettledHour, 0)["anomaly"] == true);
  }
}

TEST_CASE("a lasting change of level is flagged, and then learned") {
  for (const double factor : {3.0, 0.2, 1000.0}) {
    CAPTURE(factor);
    const auto shifted = [&](int hour) { return factor * noisy_office_traffic(hour); };
    Feed feed;
    feed.learn_hours(0, kSettledHour, noisy_office_traffic);
    CHECK(feed.at_hour(kSettledHour, shifted(kSettledHour))["anomaly"] == true);
    feed.learn_hours(kSettledHour + 1, kSettledHour + 12, shifted);
    CHECK(relative_error(feed.forecast(1), kSettledHour + 12, shifted) < 0.25);
    feed.learn_hours(kSettledHour + 12, kSettledHour + 48, shifted);
    feed.model().reset_report();
    feed.learn_hours(kSettledHour + 48, kSettledHour + 4 * kWeekHours, shifted);
    CHECK(feed.counter("anomalies") <= 2);
    CHECK(relative_error(feed.forecast(48), kSettledHour + 4 * kWeekHours, shifted) < 0.05);
  }
}

}  // namespace freshet::traffic
