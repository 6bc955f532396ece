#include "online_models/sequence/embedding.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <vector>

namespace freshet::sequence {
namespace {

constexpr Index kItems = 12;
constexpr Index kNext = 4;
using Table = std::vector<std::vector<double>>;

/// An embedding with some plays behind it, and the model's formula worked afresh in doubles.
struct Trained {
  explicit Trained(const Settings& chosen, const std::vector<Index>& newest_first)
      : settings(chosen), embedding(chosen, random) {
    for (Index item = 0; item < kItems; ++item) {
      items.add(item);
      embedding.add(item, {}, random);
    }
    for (int play = 0; play < 150; ++play) {
      const Index item = random.skewed(kItems);
      embedding.learn(after({random.below(kItems)}), item, items, random);
      items.count_play(item, random);
    }
    context = after(newest_first);
    for (Index item = 0; item < kItems; ++item) entries.push_back(widened(embedding.entry(item)));
    for (const Index item : newest_first) exits.push_back(widened(embedding.exit(item)));
    if (context.at_start()) exits.push_back(widened(embedding.position(context)));
  }

  static std::vector<double> widened(const auto& point) { return {point.begin(), point.end()}; }

  [[nodiscard]] Context after(const std::vector<Index>& newest_first) const {
    Context made;
    for (const Index item : newest_first) made.latest[made.length++] = items.ref(item);
    made.session_length = made.length;
    return made;
  }

  [[nodiscard]] std::uint32_t popularity(Index item) const {
    return settings.popularity ? items.facts(item).recent_plays + 1 : 1;
  }

  [[nodiscard]] double loss() const {
    std::vector<double> masses;
    for (Index item = 0; item < kItems; ++item) {
      double squared_distance = 0;
      for (int axis = 0; axis < kMostDimensions; ++axis) {
        double sum = 0;
        double weights = 0;
        for (std::size_t age = 0; age < exits.size(); ++age) {
          sum += std::pow(settings.context_decay, age) * exits[age][axis];
          weights += std::pow(settings.context_decay, age);
        }
        squared_distance += std::pow(entries[item][axis] - sum / weights, 2);
      }
      masses.push_back(popularity(item) * std::exp(-squared_distance));
    }
    return -std::log(masses[kNext] / std::reduce(masses.begin(), masses.end()));
  }

  double numerical_slope(double& coordinate) const {
    constexpr double kNudge = 1e-5;
    coordinate += kNudge;
    const double above = loss();
    coordinate -= 2 * kNudge;
    const double below = loss();
    coordinate += kNudge;
    return (above - below) / (2 * kNudge);
  }

  /// The distance from the gradient over `compared` to the numerical one, relative to the latter's length.
  double gradient_error(const std::vector<Index>& compared) {
    Embedding::Gradient gradient;
    embedding.gradient(context, compared, gradient);
    std::vector<Vector> by_item(kItems, Vector::Zero());
    for (std::size_t i = 0; i < compared.size(); ++i) by_item[compared[i]] += gradient.entries[i];

    double error = 0;
    double length = 0;
    const auto compare = [&](Table& table, const auto& slopes) {
      for (std::size_t row = 0; row < table.size(); ++row) {
        for (int axis = 0; axis < settings.dimensions; ++axis) {
          const double expected = numerical_slope(table[row][axis]);
          error += std::pow(slopes[row][axis] - expected, 2);
          length += expected * expected;
        }
      }
    };
    compare(entries, by_item);
    compare(exits, gradient.exits);
    return std::sqrt(error / length);
  }

  Settings settings;
  Random random{7};
  Items items;
  Embedding embedding;
  Context context;
  Table entries;
  Table exits;
};

}  // namespace

TEST_CASE("the gradients for U and V over the whole catalogue match numerical ones") {
  for (const bool popularity : {false, true}) {
    for (const std::vector<Index>& history : {std::vector<Index>{}, {2}, {kNext}, {7, 0, 9}}) {
      Trained model({.popularity = popularity}, history);
      std::vector<Index> everything{kNext};
      for (Index item = 0; item < kItems; ++item)
        everything.insert(everything.end(), model.popularity(item) - (item == kNext ? 1 : 0), item);
      CHECK(model.gradient_error(everything) < 1e-4);
    }
  }
}

TEST_CASE("the sampled gradient approaches the exact one as negatives grow") {
  Trained model({.dimensions = 3}, {7, 0});
  std::vector<double> errors;
  for (const std::size_t negatives : {4, 16, 64, 256}) {
    constexpr int kTrials = 20;
    errors.push_back(0);
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<Index> compared(negatives + 1, kNext);
      REQUIRE(model.items.draw(std::span(compared).subspan(1), true, model.random) == negatives);
      errors.back() += model.gradient_error(compared) / kTrials;
    }
  }
  for (std::size_t i = 1; i < errors.size(); ++i) CHECK(errors[i] < 0.7 * errors[i - 1]);
  CHECK(errors.back() < 0.1);
}

TEST_CASE("vectors use only the dimensions asked for") {
  const Trained model({.dimensions = 2}, {});
  for (const auto& entry : model.entries) CHECK(std::ranges::count(entry, 0.0) == kMostDimensions - 2);
}

}  // namespace freshet::sequence
