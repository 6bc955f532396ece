#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/sequence/context.hpp"
#include "online_models/sequence/settings.hpp"
#include "online_models/sequence/softmax.hpp"

namespace freshet::sequence {

/// Coordinates beyond Settings::dimensions start at zero, and no gradient moves them.
using Vector = Eigen::Matrix<float, kMostDimensions, 1>;

/// The dual-point model of Chen, Moore, Turnbull and Joachims, "Playlist Prediction via Metric Embedding"
/// (2012). Each item has an entry vector U and an exit vector V, and
///
///     P(b | history) = popularity(b) · exp(−‖U(b) − q‖²) / Z
///
/// where q is a weighted mean of V over the latest items, or the start symbol's V.
class Embedding {
 public:
  using Point = std::array<float, kMostDimensions>;

  /// Of −ln P, by the entry vector of each item compared and the exit vector of each item in the context.
  struct Gradient {
    std::array<Vector, kMostNegatives + 1> entries;
    std::array<Vector, kLongestContext> exits;
  };

  Embedding(const Settings& settings, Random& random);

  [[nodiscard]] const Point& entry(Index item) const { return entries_.read(item); }
  [[nodiscard]] const Point& exit(Index item) const { return exits_.read(item); }

  /// q: where the listener stands.
  [[nodiscard]] Vector position(const Context& context) const;
  [[nodiscard]] float squared_distance(const Vector& position, Index item) const {
    return (Vector::Map(entry(item).data()) - position).squaredNorm();
  }
  [[nodiscard]] float log_prior(const Items::Facts& facts) const {
    return settings_.popularity ? facts.log_popularity : 0;
  }

  /// ln P(item), but for the term −ln Z that all items share.
  [[nodiscard]] float score(const Vector& position, Index item, const Items& items) const {
    return log_prior(items.facts(item)) - squared_distance(position, item);
  }

  /// The gradient when the first of `compared` came next, with Z summed over `compared` alone. Popularity
  /// has no term, because items drawn in proportion to it already stand for it.
  void gradient(const Context& context, std::span<const Index> compared, Gradient& result) const;

  /// Places a new item beside the listener who brought it.
  void add(Index item, const Context& context, Random& random);
  /// One AdaGrad step on a softmax over `item` and a few drawn from `items`, worth so many plays.
  void learn(const Context& context, Index item, const Items& items, Random& random, float worth = 1);

  static constexpr std::size_t kBytesPerItem = 2 * sizeof(Point) + 2 * sizeof(float);
  void transfer(Archive& archive);

 private:
  struct SquaredGradients {
    float entry;
    float exit;
    FRESHET_LAYOUT(SquaredGradients, 0, 650599, entry, exit)
  };

  [[nodiscard]] std::size_t context_length(const Context& context) const {
    return std::min<std::size_t>(context.session_length, settings_.context);
  }
  [[nodiscard]] Vector noise(Random& random) const;
  void descend(const Vector& gradient, float& squared_gradients, Point& point, Point* coupled) const;

  Settings settings_;
  std::array<float, kLongestContext> weights_{};
  std::array<float, kLongestContext + 1> weight_totals_{};
  Rows<Point> entries_;
  Rows<Point> exits_;
  Rows<SquaredGradients> squared_gradients_;
  Point start_exit_{};
  float start_squared_gradients_ = 0;
};

}  // namespace freshet::sequence
