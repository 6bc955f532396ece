#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace freshet::patterns {

constexpr std::size_t kNoBand = std::numeric_limits<std::uint32_t>::max();

/// Dynamic time warping (Sakoe and Chiba, 1978): the last cell of
///
///     D[i,j] = (a_i − b_j)² + min(D[i−1,j], D[i,j−1], D[i−1,j−1])
///
/// over the cells with |i − j| ≤ `band`, widened to the difference in length so that a path exists.
/// May give up and return infinity once the cost is sure to exceed `cutoff`. Neither sequence is empty.
double warping_cost(std::span<const double> a, std::span<const double> b, std::size_t band = kNoBand,
                    double cutoff = std::numeric_limits<double>::infinity());

/// How far `warping_cost` lets a path stray from the diagonal.
std::size_t effective_band(std::size_t length_a, std::size_t length_b, std::size_t band);

/// Lower bounds on the cost of warping one sequence onto others, in linear time (Keogh, 2002).
class WarpingBound {
 public:
  /// `sequence` must outlive this.
  WarpingBound(std::span<const double> sequence, std::size_t band) : sequence_(sequence), band_(band) {}

  double to(std::span<const double> other);

 private:
  std::span<const double> sequence_;
  std::size_t band_;
  /// The range of `sequence_` that each position of the last `other` could be matched with.
  std::vector<double> lowest_;
  std::vector<double> highest_;
};

/// Shifts and scales to mean 0 and deviation 1. A constant sequence becomes zeros.
void z_normalise(std::span<double> values);

}  // namespace freshet::patterns
