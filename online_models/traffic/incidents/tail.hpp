#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// How far one side of a series' noise reaches, in mean errors. Beyond a high quantile, its edge, it takes
/// the noise for a power law, whose index it finds as Hill did ("A Simple General Approach to Inference About
/// the Tail of a Distribution", 1975). Starts as zero bytes.
class Tail {
 public:
  static constexpr float kGaussianEdge = 1.96F;

  [[nodiscard]] float edge() const { return kFirstEdge + edge_offset_; }

  /// A tail that is light at its edge gets lighter further out, and a heavy one heavier.
  [[nodiscard]] float far_index() const {
    constexpr float kExcessesAssumed = 5;
    constexpr float kIndexAssumed = 0.2F;
    constexpr float kLeastIndex = 0.06F;
    constexpr float kSteadyIndex = 0.33F;
    const float index =
        (mean_excess_ * excesses_ + kExcessesAssumed * kIndexAssumed) / (excesses_ + kExcessesAssumed);
    return std::max(kLeastIndex, index * std::sqrt(index / kSteadyIndex));
  }

  /// 1 for a tail like Gauss's, down to 0 for one like the logistic distribution's, or heavier.
  [[nodiscard]] float lightness() const {
    constexpr float kGaussianIndex = 0.135F;
    constexpr float kLogisticIndex = 0.19F;
    return std::clamp((kLogisticIndex - far_index()) / (kLogisticIndex - kGaussianIndex), 0.0F, 1.0F);
  }

  /// The size that Gaussian noise exceeds as seldom, in standard deviations.
  [[nodiscard]] float as_gaussian(float size, float least_edge) const {
    // A little under 2, as a Gaussian tail falls faster than exp(−x²/2).
    constexpr float kSquarePerSurprise = 1.8F;
    const float start = std::max(edge(), least_edge);
    if (size <= start) return size * kGaussianEdge / start;
    return std::sqrt(kGaussianEdge * kGaussianEdge +
                     kSquarePerSurprise * std::log(size / start) / far_index());
  }

  /// For every value: 0 for one on the other side.
  void learn(float size, float count) {
    constexpr float kShareBeyond = 0.025F;
    constexpr float kMostExcess = 4;
    constexpr float kLeastGain = 0.0228F;
    constexpr float kLeastEdge = 1.5F;
    const bool beyond = size > edge();
    if (beyond)
      approach(mean_excess_, std::min(std::log(size / edge()), kMostExcess),
               settling_gain(++excesses_, 0.005));
    const float gain = std::max(kLeastGain, 3 / (count + 10));
    edge_offset_ =
        std::max(edge() * (1 + gain * ((beyond ? 1.0F : 0.0F) - kShareBeyond)), kLeastEdge) - kFirstEdge;
  }

 private:
  static constexpr float kFirstEdge = 2.5F;

  float edge_offset_;
  float mean_excess_;
  float excesses_;

  FRESHET_FIELDS(Tail, edge_offset_, mean_excess_, excesses_)
};

}  // namespace freshet::traffic
