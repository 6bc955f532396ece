#include "online_models/patterns/time_warping.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <numeric>

namespace freshet::patterns {
namespace {

constexpr double kUnreachable = std::numeric_limits<double>::infinity();

double squared(double value) { return value * value; }

/// For each of `length` positions, the best of the values within `reach` of it.
template <class Better>
std::vector<double> sliding_extreme(std::span<const double> values, std::size_t length, std::size_t reach,
                                    Better better) {
  std::vector<double> extremes(length);
  std::deque<std::size_t> contenders;
  std::size_t entered = 0;
  for (std::size_t position = 0; position < length; ++position) {
    for (; entered < values.size() && entered <= position + reach; ++entered) {
      while (!contenders.empty() && better(values[entered], values[contenders.back()])) contenders.pop_back();
      contenders.push_back(entered);
    }
    while (contenders.front() + reach < position) contenders.pop_front();
    extremes[position] = values[contenders.front()];
  }
  return extremes;
}

}  // namespace

std::size_t effective_band(std::size_t length_a, std::size_t length_b, std::size_t band) {
  const auto [shorter, longer] = std::minmax(length_a, length_b);
  return std::clamp(band, longer - shorter, longer);
}

// The table is filled by anti-diagonals, whose cells do not depend on one another and so vectorise.
double warping_cost(std::span<const double> a, std::span<const double> b, std::size_t band, double cutoff) {
  constexpr std::ptrdiff_t kDiagonalsPerCheck = 16;
  const auto rows = std::ssize(a);
  const auto columns = std::ssize(b);
  const auto reach = static_cast<std::ptrdiff_t>(effective_band(a.size(), b.size(), band));
  const std::vector<double> b_reversed(b.rbegin(), b.rend());
  // Three diagonals, indexed by row, each with a border cell at either end.
  std::vector<double> table(3 * (a.size() + 2), kUnreachable);
  double* older = table.data() + 1;
  double* last = older + rows + 2;
  double* current = last + rows + 2;
  older[-1] = 0;
  double last_least = 0;
  for (std::ptrdiff_t diagonal = 0; diagonal < rows + columns - 1; ++diagonal) {
    const auto begin = std::max({std::ptrdiff_t{0}, diagonal - columns + 1, (diagonal - reach + 1) / 2});
    const auto end = std::min({rows - 1, diagonal, (diagonal + reach) / 2}) + 1;
    for (std::ptrdiff_t row = begin; row < end; ++row) {
      const double step = squared(a[row] - b_reversed[columns - 1 - diagonal + row]);
      current[row] = step + std::min(std::min(last[row - 1], last[row]), older[row - 1]);
    }
    current[begin - 1] = current[end] = kUnreachable;
    // A path may skip one diagonal, but not two in a row.
    if (diagonal % kDiagonalsPerCheck < 2) {
      const double least = *std::min_element(current + begin, current + end + 1);
      if (diagonal % kDiagonalsPerCheck == 1 && std::min(least, last_least) > cutoff) return kUnreachable;
      last_least = least;
    }
    std::swap(older, last);
    std::swap(last, current);
  }
  return last[rows - 1];
}

double WarpingBound::to(std::span<const double> other) {
  if (other.size() != lowest_.size()) {
    const std::size_t reach = effective_band(sequence_.size(), other.size(), band_);
    lowest_ = sliding_extreme(sequence_, other.size(), reach, std::less_equal());
    highest_ = sliding_extreme(sequence_, other.size(), reach, std::greater_equal());
  }
  // Every path joins the two first values and the two last.
  double bound = squared(other.front() - sequence_.front());
  for (std::size_t i = 1; i + 1 < other.size(); ++i) {
    bound += squared(other[i] - std::clamp(other[i], lowest_[i], highest_[i]));
  }
  return other.size() > 1 ? bound + squared(other.back() - sequence_.back()) : bound;
}

void z_normalise(std::span<double> values) {
  // Measured from the first value, a constant sequence is exactly zero.
  const double origin = values.front();
  for (double& value : values) value -= origin;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  for (double& value : values) value -= mean;
  const double variance = std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count;
  if (variance == 0) return;
  for (double& value : values) value /= std::sqrt(variance);
}

}  // namespace freshet::patterns
