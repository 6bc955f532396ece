#pragma once

#include <cmath>
#include <cstddef>

#include "online_models/core/simd.hpp"

namespace freshet::sequence {

/// A score that is finite, and yet has no share in a softmax. It pads scores to whole packets.
constexpr float kNoScore = -1e30F;

/// exp(x) for x <= 0, and zero where products of it would be denormal, which is slow.
inline Packet share_of(const Packet& log_share) {
  constexpr float kLeastLogShare = -30;
  constexpr float kLeastShare = 1e-13F;  // Just above exp(kLeastLogShare).
  return (log_share.max(kLeastLogShare).exp() - kLeastShare).max(0);
}

/// The highest of `count` scores, which are padded with kNoScore.
inline float highest(const float* scores, std::size_t count) {
  Packet peaks = Packet::Constant(kNoScore);
  for (std::size_t i = 0; i < count; i += kPacketSize) peaks = peaks.max(packet(scores + i));
  return peaks.maxCoeff();
}

/// Writes the softmax of scores that are padded likewise, and returns ln Σ exp(score).
inline float softmax(const float* scores, std::size_t count, float* shares) {
  const float peak = highest(scores, count);
  Packet sums = Packet::Zero();
  for (std::size_t i = 0; i < count; i += kPacketSize) {
    packet(shares + i) = share_of(packet(scores + i) - peak);
    sums += packet(shares + i);
  }
  const float sum = sums.sum();
  for (std::size_t i = 0; i < count; i += kPacketSize) packet(shares + i) *= 1 / sum;
  return peak + std::log(sum);
}

}  // namespace freshet::sequence
