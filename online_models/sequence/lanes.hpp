#pragma once

#include <Eigen/Core>
#include <array>
#include <cstddef>

namespace freshet::sequence {

/// Arithmetic over many items goes a fixed eight at a time, so its rounding never depends on an address.
constexpr std::size_t kLanes = 8;
using Lanes = Eigen::Array<float, kLanes, 1>;

constexpr std::size_t padded(std::size_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

inline Eigen::Map<Lanes> lanes(float* first) { return Eigen::Map<Lanes>(first); }
inline Eigen::Map<const Lanes> lanes(const float* first) { return Eigen::Map<const Lanes>(first); }

/// A score that is finite, and yet has no share in a softmax. It pads scores to whole lanes.
constexpr float kNoScore = -1e30F;

/// exp(x) for x <= 0, and zero where products of it would be denormal, which is slow.
inline Lanes share_of(const Lanes& log_share) {
  constexpr float kLeastLogShare = -30;
  constexpr float kLeastShare = 1e-13F;  // Just above exp(kLeastLogShare).
  return (log_share.max(kLeastLogShare).exp() - kLeastShare).max(0);
}

/// The highest of `count` scores, which are padded with kNoScore.
inline float highest(const float* scores, std::size_t count) {
  Lanes peaks = Lanes::Constant(kNoScore);
  for (std::size_t i = 0; i < count; i += kLanes) peaks = peaks.max(lanes(scores + i));
  return peaks.maxCoeff();
}

/// Writes the softmax of scores that are padded likewise, and returns ln Σ exp(score).
inline float softmax(const float* scores, std::size_t count, float* shares) {
  const float peak = highest(scores, count);
  Lanes sums = Lanes::Zero();
  for (std::size_t i = 0; i < count; i += kLanes) {
    lanes(shares + i) = share_of(lanes(scores + i) - peak);
    sums += lanes(shares + i);
  }
  const float sum = sums.sum();
  for (std::size_t i = 0; i < count; i += kLanes) lanes(shares + i) *= 1 / sum;
  return peak + std::log(sum);
}

template <class T>
void prefetch_whole(const T& object) {
  constexpr std::size_t kCacheLineBytes = 64;
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < sizeof(T); offset += kCacheLineBytes)
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset);
}

}  // namespace freshet::sequence
