#pragma once

#include <cstdint>
#include <span>

#include "online_models/patterns/pattern.hpp"

namespace freshet::patterns {

/// The nearest of some patterns, of which there is at least one. Of equals, the first.
struct Match {
  std::size_t pattern;
  double distance;
};

/// The distance is the square root of `warping_cost`, in the values' own unit.
Match nearest_by_warping(std::span<const Pattern<double>> patterns, std::span<const double> values,
                         std::size_t band);

/// The distance is the share of the longer sequence that lies outside the longest common subsequence.
Match nearest_by_subsequence(std::span<const std::vector<std::uint64_t>> patterns,
                             std::span<const std::uint64_t> symbols);

}  // namespace freshet::patterns
