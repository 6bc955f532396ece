#pragma once

#include <bit>
#include <cmath>
#include <span>

#include "online_models/core/layout.hpp"

/// Percentiles from counts of values rounded to eight significant bits. That is within 0.4% at any size,
/// exact for whole numbers up to 256, and takes at most 128 bins for each doubling that the values span.
namespace freshet::traffic::histogram {

constexpr int kDroppedBits = 16;  ///< Of a float.

struct Bin {
  float value;
  std::uint32_t count;
  FRESHET_LAYOUT(Bin, 0, 446766, value, count)
};

inline float bin_value(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + (1U << (kDroppedBits - 1))) >> kDroppedBits << kDroppedBits);
}

/// Interpolates between the two nearest ranks. The bins are in order, and there is at least one.
inline double percentile(std::span<const Bin> bins, double percent) {
  double count = 0;
  for (const Bin& bin : bins) count += bin.count;
  const double rank = percent / 100 * (count - 1);
  double last_rank = -1;
  for (std::size_t i = 0; i + 1 < bins.size(); ++i) {
    last_rank += bins[i].count;
    if (rank < last_rank + 1)
      return std::lerp(double{bins[i].value}, double{bins[i + 1].value}, std::max(rank - last_rank, 0.0));
  }
  return bins.back().value;
}

}  // namespace freshet::traffic::histogram
