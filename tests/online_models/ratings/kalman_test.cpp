#include "online_models/ratings/kalman/kalman.hpp"

#include <Eigen/Cholesky>

#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {

TEST_CASE("a user who rates only new items is followed as by the textbook filter") {
  // A new item adds only noise, which leaves a linear model of the user's bias and two moods.
  const Eigen::Vector3d prior(0.12, 0.03, 0.04);
  constexpr double kNewItemVariance = 0.22 + 0.02;
  Eigen::Vector3d mean = Eigen::Vector3d::Zero();
  Eigen::Matrix3d covariance = prior.asDiagonal();
  double noise_sum = 40 * 0.6;

  Kalman method(8);
  method.reset_user(0);
  Random random(1);
  std::int64_t ts_ms = 0;
  for (Index item = 0; item < 200; ++item) {
    const double gap_s = item == 0 ? 0 : random.skewed(1'000'000);
    ts_ms += static_cast<std::int64_t>(1000 * gap_s);
    const Eigen::Vector3d kept(1, std::exp(-gap_s / 2000), std::exp(-gap_s / 20));
    mean = kept.asDiagonal() * mean;
    covariance = kept.asDiagonal() * covariance * kept.asDiagonal();
    covariance.diagonal() += prior.cwiseProduct(Eigen::Vector3d::Ones() - kept.cwiseAbs2());
    covariance(0, 0) += 6e-5 * gap_s / 86'400;
    const double noise = noise_sum / (40 + item);
    const double variance = covariance.sum() + noise + kNewItemVariance;

    method.reset_item(item);
    const Interaction interaction{0, item, ts_ms};
    REQUIRE(method.rough_score(interaction) == doctest::Approx(mean.sum()).epsilon(1e-4));
    REQUIRE(*method.predict(interaction).variance == doctest::Approx(variance).epsilon(1e-4));
    const double score = 1 + random.normal();
    method.learn(interaction, score);

    const double error = score - mean.sum();
    const Eigen::Vector3d gain = covariance.rowwise().sum() / variance;
    mean += gain * error;
    covariance -= variance * gain * gain.transpose();
    noise_sum += error * error * noise / variance;
  }
}

TEST_CASE("the correction arrives at ridge regression's answer") {
  using Vector = Eigen::Matrix<float, Correction::kFeatures, 1>;
  constexpr float kNoise = 0.5F;
  Eigen::MatrixXd system =
      Eigen::MatrixXd::Identity(Correction::kFeatures, Correction::kFeatures) * kNoise / 0.01;
  Eigen::VectorXd targets = Eigen::VectorXd::Zero(Correction::kFeatures);
  Correction correction;
  Random random(2);
  Correction::Features features;
  for (int update = 0; update < 200; ++update) {
    std::ranges::generate(features, [&] { return random.normal(); });
    const float target = features[0] - features[9] / 2 + random.normal();
    REQUIRE(correction.learn(features, target - correction.predict(features), kNoise));
    const Eigen::VectorXd input = Vector::Map(features.data()).cast<double>();
    system += input * input.transpose();
    targets += input * target;
  }
  const Eigen::VectorXd weights = system.llt().solve(targets);
  for (int k = 0; k < Correction::kFeatures; ++k) {
    Correction::Features unit{};
    unit[k] = 1;
    CHECK(correction.predict(unit) == doctest::Approx(weights[k]).epsilon(2e-3));
  }
}

TEST_CASE("a rated item votes by the square of the raters that it shares, until it is evicted") {
  for (const int raters : {20, 20'000}) {
    Neighbours neighbours;
    Random random(3);
    for (Index item = 0; item < 4; ++item) neighbours.reset_item(item);
    // Item 0 shares all its raters with 1, half with 2, and only the last with 3.
    Neighbours::Latest user{};
    for (int count = 0; count < raters; ++count) {
      Neighbours::Latest other{};
      for (const Index item : {0, 1}) neighbours.add(other, item, 0, 0, random);
      if (count % 2 == 0) neighbours.add(other, 2, 0, 0, random);
      neighbours.add(other = {}, 3, 0, 0, random);
    }
    neighbours.add(user, 0, 1.5F, -1, random);
    const Neighbours::Votes twin = neighbours.votes(user, 1);
    CHECK(twin.score == doctest::Approx(1.5 * twin.weight));
    CHECK(twin.residual == doctest::Approx(-twin.weight));
    CHECK(std::sqrt(neighbours.votes(user, 2).weight / twin.weight) == doctest::Approx(0.5).epsilon(0.12));
    CHECK(neighbours.votes(user, 3).weight < 0.02 * twin.weight);
    neighbours.reset_item(0);
    Neighbours::Latest newcomer{};
    for (const Index item : {0, 1, 2}) neighbours.add(newcomer, item, 0, 0, random);
    CHECK(neighbours.votes(user, 1).weight == 0);
  }
}

TEST_CASE("kalman beats sgd, and any number of factors beats the item mean by far") {
  const Population population{.events = 40'000};
  CHECK(Cinema().warm_up(population).mean("model") <
        Cinema(Json{{"method", "sgd"}}).warm_up(population).mean("model"));
  for (const int factors : {3, 8, 20}) {
    Cinema cinema(Json{{"factors", factors}});
    cinema.warm_up(population);
    CHECK(cinema.mean("model") < 0.7 * cinema.mean("item_mean"));
  }
}

TEST_CASE("the interval holds about nine ratings in ten, and is wider for strangers") {
  Cinema cinema(Json{{"range", {-100, 100}}});
  Random random(4);
  int held = 0;
  for (int count = -20'000; count < 2000; ++count) {
    const std::uint32_t user = random.below(500);
    const std::uint32_t film = random.below(2000);
    const double rating = 0.5 * (user % 3) + 0.5 * (film % 3) + random.normal();
    if (count >= 0) {
      const Json answer = cinema.ask("predict", {{"user", user}, {"item", film}});
      held += answer.at("lower") <= rating && rating <= answer.at("upper") ? 1 : 0;
    }
    cinema.now_ms += 10'000;
    cinema.rate(std::to_string(user), std::to_string(film), rating);
  }
  CHECK(held > 1740);
  CHECK(held < 1880);
  CHECK(cinema.ask("predict", {{"user", "new"}, {"item", "new"}}).at("deviation") >
        cinema.ask("predict", {{"user", 1}, {"item", 1}}).at("deviation"));
}

}  // namespace freshet::ratings
