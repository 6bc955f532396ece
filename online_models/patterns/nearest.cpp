#include "online_models/patterns/nearest.hpp"

#include <cmath>

#include "online_models/patterns/common_subsequence.hpp"
#include "online_models/patterns/time_warping.hpp"

namespace freshet::patterns {
namespace {

/// Tries the patterns in the order of their lower bounds, until no other can be nearer.
template <class Bound, class Distance>
Match search_by_bounds(std::size_t count, Bound bound_to, Distance distance_to) {
  // A bound that equals its distance may come out a little above it.
  constexpr double kRoundingSlack = 1 + 1e-9;
  std::vector<std::pair<double, std::size_t>> bounds;
  bounds.reserve(count);
  for (std::size_t pattern = 0; pattern < count; ++pattern) bounds.emplace_back(bound_to(pattern), pattern);
  std::ranges::sort(bounds);
  std::pair best{std::numeric_limits<double>::infinity(), count};
  for (const auto& [bound, pattern] : bounds) {
    if (bound > best.first * kRoundingSlack) break;
    best = std::min(best, {distance_to(pattern, best.first), pattern});
  }
  return {best.second, best.first};
}

}  // namespace

Match nearest_by_warping(std::span<const Pattern<double>> patterns, std::span<const double> values,
                         std::size_t band) {
  WarpingBound bound(values, band);
  const Match match = search_by_bounds(
      patterns.size(), [&](std::size_t i) { return bound.to(patterns[i].sequence); },
      [&](std::size_t i, double cutoff) { return warping_cost(values, patterns[i].sequence, band, cutoff); });
  return {match.pattern, std::sqrt(match.distance)};
}

Match nearest_by_subsequence(std::span<const std::vector<std::uint64_t>> patterns,
                             std::span<const std::uint64_t> symbols) {
  const auto distance = [&](std::size_t i, std::size_t common) {
    return 1 -
           static_cast<double>(common) / static_cast<double>(std::max(symbols.size(), patterns[i].size()));
  };
  return search_by_bounds(
      patterns.size(),
      [&](std::size_t i) { return distance(i, std::min(symbols.size(), patterns[i].size())); },
      [&](std::size_t i, double /*cutoff*/) {
        return distance(i, longest_common_subsequence<std::uint64_t>(symbols, patterns[i]));
      });
}

}  // namespace freshet::patterns
