#pragma once

#include "online_models/traffic/normal/normal.hpp"

namespace freshet::traffic {

/// A season of a series' own length, such as a job that runs every 37 minutes. It is found from the
/// autocorrelation of what the Normal leaves, and adds to that. Starts as zero bytes.
class Cycle {
 public:
  /// In slots, or 0 if none has been found.
  [[nodiscard]] double length() const { return share_ > 0 ? profile_.length() : 0; }
  [[nodiscard]] float at(std::int64_t slot) const { return share_ > 0 ? share_ * shape_at(slot) : 0; }

  /// `residual` is the level less the Normal's seasonal part.
  void learn(std::int64_t slot, float residual, const Normal& normal);

 private:
  static constexpr std::int64_t kSamples = 512;
  static constexpr std::uint32_t kMostBins = 64;

  [[nodiscard]] float shape_at(std::int64_t slot) const;
  void collect(std::int64_t slot, float residual, const Normal& normal);
  void search(std::int64_t samples, std::int64_t slot, const Normal& normal);
  void adopt(double length, std::int64_t slot);

  Profile profile_;
  std::int64_t anchor_slot_;  // Where the profile begins.
  std::int64_t first_slot_;   // Of the samples, each the sum of 2^doublings_ slots.
  std::int32_t doublings_;
  std::int32_t searched_;  // How many samples there were at the last search.
  float agreement_;        // The mean of residual × shape, and the next of shape².
  float power_;
  float share_;
  float trials_;
  float first_residual_;  // Samples are measured from it, so that a gap is about ordinary.
  float centre_;          // Of the residuals, over the last cycles.
  std::array<ProfileBin, kMostBins> bins_;
  std::array<std::uint16_t, kSamples> samples_;  // As bfloat16, which is fine enough for a rhythm.

  FRESHET_LAYOUT(Cycle, 0, 761580, profile_, anchor_slot_, first_slot_, doublings_, searched_, agreement_,
                 power_, share_, trials_, first_residual_, centre_, bins_, samples_)
};

/// The period of evenly spaced values, if they show one clearly at least three times.
std::optional<double> find_period(std::span<const float> values);

}  // namespace freshet::traffic
