#include <Eigen/LU>

#include "online_models/traffic/automatic/local_correction.hpp"
#include "online_models/traffic/settings.hpp"
#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

constexpr int kMonthHours = 4 * kWeekHours;

template <std::size_t N>
std::array<float, N> random_features(Random& random) {
  std::array<float, N> features;
  std::ranges::generate(features, [&] { return static_cast<float>(random.normal()); });
  return features;
}

void require_sound(const Json& points) {
  for (const Json& point : points) {
    REQUIRE(point["lower"].get<double>() <= point["value"].get<double>());
    REQUIRE(point["value"].get<double>() <= point["upper"].get<double>());
    REQUIRE(std::isfinite(point["upper"].get<double>() - point["lower"].get<double>()));
  }
}

}  // namespace

TEST_CASE("the ridge regression solves the weighted normal equations") {
  constexpr RidgeRegression<kFarFeatures>::Memory kMemory{.forgetting = 1, .ridge = 10};
  Random random(2);
  RidgeRegression<kFarFeatures> regression{};
  Eigen::MatrixXd products = kMemory.ridge * Eigen::MatrixXd::Identity(kFarFeatures, kFarFeatures);
  Eigen::VectorXd moments = Eigen::VectorXd::Zero(kFarFeatures);
  for (int row = 0; row < 60; ++row) {
    const auto features = random_features<kFarFeatures>(random);
    const double target = features[3] - 2 * features[9] + random.normal();
    const double noise = 0.5 + random.uniform();
    REQUIRE(regression.learn(features, target, noise, kMemory));
    const Eigen::VectorXd x = as_vector(features).cast<double>() / noise;
    products += x * x.transpose();
    moments += x * target / noise;
  }
  REQUIRE(regression.solve(kMemory));
  const Eigen::VectorXd weights = products.partialPivLu().solve(moments);
  const auto features = random_features<kFarFeatures>(random);
  CHECK(regression.predict(features) ==
        doctest::Approx(weights.dot(as_vector(features).cast<double>())).epsilon(1e-3));
}

TEST_CASE("a local correction finds a linear rule") {
  Random random(3);
  LocalCorrection correction{};
  const auto rule = [](const LocalCorrection::Features& features) {
    return 0.2 * features[0] - 0.1 * features[20];
  };
  for (int row = 0; row < 2000; ++row) {
    const auto features = random_features<kNearFeatures>(random);
    correction.learn(features, rule(features) - correction.predict(features), 0.1);
  }
  const auto features = random_features<kNearFeatures>(random);
  CHECK(correction.predict(features) == doctest::Approx(rule(features)).epsilon(0.01));
}

TEST_CASE("auto learns the day and the week at any size, sign and offset") {
  for (const auto& [factor, offset] :
       {std::pair{1.0, 0.0}, {0.01, 0}, {1e6, 0}, {1e-12, 0}, {1e26, 0}, {-1, 0}, {1, -900}, {0.01, 1e9}}) {
    const double scale = factor;
    const double shift = offset;
    INFO(scale, " x + ", shift);
    Feed feed;
    feed.learn_hours(0, 2 * kMonthHours,
                     [&](int hour) { return scale * noisy_office_traffic(hour) + shift; });
    Json points = feed.forecast(2 * kWeekHours);
    require_sound(points);
    for (Json& point : points) point["value"] = (point["value"].get<double>() - shift) / scale;
    CHECK(relative_error(points, 2 * kMonthHours, office_traffic) < 0.02);
    CHECK(feed.score("model", Measure::absolute_error) <
          0.5 * feed.score("last_value", Measure::absolute_error));
    CHECK(feed.counter("repairs") == 0);
  }
}

TEST_CASE("auto carries a trend on, with or without seasons") {
  const auto line = [](int hour) { return 1000.5 + 2 * hour; };
  for (const Json& seasons : {Json("auto"), Json::array()}) {
    Feed feed(Json{{"seasons", seasons}});
    feed.learn_hours(0, kMonthHours, line);
    CHECK(relative_error(feed.forecast(100), kMonthHours, line) < 0.01);
  }
}

TEST_CASE("a season can be set") {
  const auto shifts = [](int hour) { return hour % 37 < 9 ? 900 : 100; };
  Feed feed(Json{{"seasons", "37h"}});
  feed.learn_hours(0, kMonthHours, shifts);
  CHECK(relative_error(feed.forecast(200), kMonthHours, shifts) < 0.02);
}

TEST_CASE("a constant is forecast exactly, and its end is an anomaly") {
  for (const double constant : {7.0, 0.3, -2.5, 1e9}) {
    Feed feed;
    feed.learn_hours(0, kMonthHours, [&](int) { return constant; });
    for (const Json& point : feed.forecast(kLongestNearHorizon)) REQUIRE(point["value"] == constant);
    CHECK(feed.score("model", Measure::covered) == 1);
    CHECK(feed.counter("anomalies") == 0);
    CHECK(feed.at_hour(kMonthHours, 0)["anomaly"] == true);
  }
}

TEST_CASE("after a million zeros a series is learned as if it were new") {
  constexpr int kStart = 6000 * kWeekHours;
  Feed feed;
  feed.learn_hours(0, kMonthHours, noisy_office_traffic);
  feed.learn_hours(kMonthHours, kStart, [](int) { return 0; });
  for (const Json& point : feed.forecast(100)) REQUIRE(point["upper"].get<double>() < 1e-9);
  CHECK(feed.at_hour(kStart, 500)["anomaly"] == false);
  feed.learn_hours(kStart + 1, kStart + kMonthHours, noisy_office_traffic);
  feed.model().reset_report();
  feed.learn_hours(kStart + kMonthHours, kStart + 2 * kMonthHours, noisy_office_traffic);
  CHECK(feed.score("model", Measure::absolute_error) <
        0.35 * feed.score("last_value", Measure::absolute_error));
  CHECK(feed.score("model", Measure::covered) > 0.85);
  CHECK(feed.counter("repairs") == 0);
}

TEST_CASE("the seasons outlast a year's gap") {
  constexpr int kReturn = kMonthHours + 365 * 24 + 7;
  Feed feed;
  feed.learn_hours(0, kMonthHours, noisy_office_traffic);
  const Json first = feed.at_hour(kReturn, noisy_office_traffic(kReturn));
  CHECK(first["predicted"].get<double>() == doctest::Approx(office_traffic(kReturn)).epsilon(0.1));
  CHECK(feed.step() == "1h");
  CHECK(relative_error(feed.forecast(kWeekHours), kReturn + 1, office_traffic) < 0.04);
}

TEST_CASE("no accepted values leave a method unsound") {
  for (const std::string& method : kind().methods) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      INFO(method, ", seed ", seed);
      Random random(seed);
      Feed feed(Json{{"method", method}, {"publish_steps", 2}});
      const bool signs = seed % 2 == 0;
      std::int64_t hour = 0;
      for (int spell = 0; spell < 12; ++spell) {
        const double size = std::array{0.0, 5e-324, 1e-40, 1e-18, 1.0, 1e9, kLargestValue}[random.below(7)];
        const double roughness = random.below(2);
        for (std::uint32_t left = 1 + random.skewed(300); left > 0; --left) {
          hour += random.below(20) == 0 ? random.skewed(5000) : 1;
          const Json record = feed.at_hour(hour, size * (1 - roughness * (signs ? 2 : 1) * random.uniform()));
          require_sound(record["forecast"]);
        }
        const Json points = feed.forecast(100);
        require_sound(points);
        for (const Json& point : points) REQUIRE((signs || point["lower"].get<double>() >= 0));
      }
      for (const Score& score : feed.model().report().scores) CHECK(std::isfinite(score.lifetime.sum));
    }
  }
}

}  // namespace freshet::traffic
