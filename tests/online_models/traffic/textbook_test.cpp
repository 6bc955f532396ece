#include <Eigen/QR>

#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

/// Checks every prediction against `direct`, which is given all the values before it, newest first.
template <class Direct>
void check_against(const Json& settings, Direct direct) {
  Feed feed(settings);
  Random random(1);
  std::vector<double> past;
  for (int hour = 0; hour < 400; ++hour) {
    const double value = hour == 100 ? 1e18 : 50 * random.normal();
    const Json predicted = feed.at_hour(hour, value)["predicted"];
    if (past.empty()) {
      CHECK(predicted.is_null());
    } else {
      REQUIRE(predicted.get<double>() == doctest::Approx(direct(past)).epsilon(1e-9));
    }
    past.insert(past.begin(), value);
  }
}

template <class Weight>
double weighted_mean(const std::vector<double>& newest_first, std::size_t count, Weight weight_at) {
  double sum = 0;
  double weights = 0;
  for (std::size_t age = 0; age < std::min(count, newest_first.size()); ++age) {
    sum += weight_at(age) * newest_first[age];
    weights += weight_at(age);
  }
  return sum / weights;
}

/// The next value by a batch fit in which a row weighs forgetting^age.
double batch_forecast(const std::vector<double>& values, const std::vector<int>& lags, double forgetting) {
  const auto count = std::ssize(values);
  const auto rows = count - lags.back();
  Eigen::MatrixXd lagged(rows + 1, std::ssize(lags));
  Eigen::VectorXd targets(rows);
  for (auto t = count - rows, row = 0L; t <= count; ++t, ++row) {
    const double weight = t < count ? std::sqrt(std::pow(forgetting, count - 1 - t)) : 1;
    for (int k = 0; k < std::ssize(lags); ++k) lagged(row, k) = weight * values[t - lags[k]];
    if (t < count) targets[row] = weight * values[t];
  }
  return lagged.row(rows).dot(Eigen::MatrixXd(lagged.topRows(rows)).householderQr().solve(targets));
}

}  // namespace

TEST_CASE("the moving averages equal a direct computation, also after a huge value") {
  for (const std::size_t window : {1, 7, 300}) {
    check_against({{"method", "window"}, {"window", window}}, [&](const auto& past) {
      return weighted_mean(past, window, [](std::size_t) { return 1.0; });
    });
    check_against({{"method", "linear_decay"}, {"window", window}}, [&](const auto& past) {
      return weighted_mean(past, window, [&](std::size_t age) { return static_cast<double>(window - age); });
    });
  }
  check_against({{"method", "exponential_decay"}, {"alpha", 0.4}}, [](const auto& past) {
    return weighted_mean(past, past.size(), [&](std::size_t age) {
      return (age + 1 == past.size() ? 1 : 0.4) * std::pow(0.6, age);
    });
  });
}

TEST_CASE("autoregression equals batch least squares") {
  const std::vector<int> lags{1, 2, 5, 24};
  for (const double forgetting : {1.0, 0.98}) {
    Feed feed(Json{{"method", "autoregression"}, {"lags", lags}, {"forgetting", forgetting}});
    std::vector<double> values;
    for (int hour = 0; hour < 500; ++hour) {
      const Json record = feed.at_hour(hour, values.emplace_back(noisy_office_traffic(hour)));
      if (hour < 50 || hour % 10 != 0) continue;
      CHECK(record["forecast"][0]["value"].get<double>() ==
            doctest::Approx(batch_forecast(values, lags, forgetting)).epsilon(1e-9));
    }
  }
}

TEST_CASE("autoregression carries a recurrence on, far ahead and through a gap") {
  const auto wave = [](int hour) { return std::sin(0.3 * hour); };
  Feed feed(Json{{"method", "autoregression"}, {"lags", {1, 2}}});
  feed.learn_hours(0, 100, wave);
  CHECK(feed.forecast(50)[49]["value"].get<double>() == doctest::Approx(wave(149)));
  CHECK(feed.at_hour(110, wave(110))["predicted"].get<double>() == doctest::Approx(wave(110)));
  CHECK(feed.at_hour(111, wave(111))["predicted"].get<double>() == doctest::Approx(wave(111)));
}

TEST_CASE("the baselines beside auto score as those methods do by themselves") {
  Feed automatic;
  automatic.learn_hours(0, 600, noisy_office_traffic);
  for (const char* method : {"window", "linear_decay", "exponential_decay", "autoregression"}) {
    Feed alone(Json{{"method", method}});
    alone.learn_hours(0, 600, noisy_office_traffic);
    CHECK(automatic.score(method, Measure::absolute_error) == alone.score("model", Measure::absolute_error));
  }
  double last = 0;
  double seasonal = 0;
  for (int hour = 1; hour < 600; ++hour) {
    last += std::abs(noisy_office_traffic(hour) - noisy_office_traffic(hour - 1)) / 599;
    seasonal +=
        std::abs(noisy_office_traffic(hour) - noisy_office_traffic(hour - (hour < 24 ? 1 : 24))) / 599;
  }
  CHECK(automatic.score("last_value", Measure::absolute_error) == doctest::Approx(last));
  CHECK(automatic.score("seasonal_last_value", Measure::absolute_error) == doctest::Approx(seasonal));
}

}  // namespace freshet::traffic
