#pragma once

#include <array>
#include <cstdint>

namespace freshet {
class Archive;
}

namespace freshet::ratings {

/// A linear model of what the Kalman core gets wrong, shared by all users and learned by recursive least
/// squares. Its weights drift slowly, which also keeps their covariance away from singular.
class Correction {
 public:
  static constexpr int kFeatures = 32;
  using Features = std::array<float, kFeatures>;

  Correction();

  [[nodiscard]] float predict(const Features& features) const;
  /// `error` is what is left after `predict`, and `noise` its variance. Returns false if the weights ran out
  /// of bounds, and were started afresh.
  bool learn(const Features& features, float error, float noise);
  void transfer(Archive& archive);

 private:
  alignas(32) Features weights_{};
  alignas(32) std::array<float, std::size_t{kFeatures} * kFeatures> covariance_{};
  std::uint64_t examples_ = 0;
};

}  // namespace freshet::ratings
