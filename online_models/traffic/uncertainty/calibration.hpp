#pragma once

#include <numeric>

#include "online_models/core/layout.hpp"
#include "online_models/core/prefetch.hpp"
#include "online_models/traffic/uncertainty/horizons.hpp"
#include "online_models/traffic/uncertainty/spread.hpp"

namespace freshet::traffic {

/// One series' intervals beyond one step, from the errors of its probes. Starts as zero bytes.
class Calibration {
 public:
  void prefetch(ProbePlace place) const {
    prefetch_line(&spreads_[place.band]);
    prefetch_line(&probes_[place.cell]);
  }

  /// Puts aside the forecast `level` for `slot`.
  void expect(ProbePlace place, std::int64_t slot, double level) {
    probes_[place.cell] = {level, tag_of(slot), spreads_[place.band].mean_error()};
  }

  [[nodiscard]] bool awaits(ProbePlace place, std::int64_t slot) const {
    return probes_[place.cell].tag == tag_of(slot);
  }

  /// Learns from a probe whose slot has come. Returns its error, in the mean errors of its time.
  double resolve(ProbePlace place, double level, const Coverage& coverage) {
    // Slower than for one step: the outcome comes late, and neighbouring probes miss together.
    constexpr Spread::Gains kGains{0.01, 0.04F, 0.4};
    const Probe& probe = probes_[place.cell];
    spreads_[place.band].learn(level - probe.level, probe.mean_error, coverage, kGains);
    return probe.mean_error > 0 ? (level - probe.level) / probe.mean_error : 0;
  }

  /// Interpolates between the bands' middles. A band that has had few probes leans on the one before, and so
  /// do all horizons beyond the last.
  [[nodiscard]] Reach reach(std::int64_t horizon, Reach one_step, const Coverage& coverage) const {
    // From one band to the next.
    constexpr float kFirstGrowth = 1.5F;
    constexpr float kLeastGrowth = 1.05F;
    constexpr float kMostGrowth = 2.2F;
    const auto blend = [](Reach from, Reach to, double share) {
      return Reach{std::lerp(from.below, to.below, share), std::lerp(from.above, to.above, share)};
    };
    const auto steps = static_cast<double>(horizon);
    Reach nearer = one_step;
    double nearer_middle = 1;
    double growth = kFirstGrowth;
    for (std::size_t band = 0; band < kBands.size(); ++band) {
      const Spread& spread = spreads_[band];
      // Probes that overlap err together, and so say less.
      const double trials = spread.count() * static_cast<double>(kBands[band].stride) / kBands[band].middle();
      const Reach reach = blend({growth * nearer.below, growth * nearer.above}, spread.reach(coverage),
                                trials / (trials + 1));
      const double middle = kBands[band].middle();
      if (steps <= middle)
        return blend(nearer, reach, std::sqrt((steps - nearer_middle) / (middle - nearer_middle)));
      if (const double width = nearer.below + nearer.above; width > 0)
        growth = std::clamp<double>(std::midpoint(growth, (reach.below + reach.above) / width), kLeastGrowth,
                                    kMostGrowth);
      nearer = reach;
      nearer_middle = middle;
    }
    // The bands lie about three times apart.
    const double beyond = std::pow(growth, std::log(steps / nearer_middle) / std::log(3.0) / 2);
    return {beyond * nearer.below, beyond * nearer.above};
  }

  /// As measured, and interpolated likewise. 0 before any probe.
  [[nodiscard]] double mean_error(std::int64_t horizon) const {
    const auto [band, share] = between_bands(horizon);
    const auto measured = [&](std::size_t own) {
      while (own > 0 && spreads_[own].count() == 0) --own;
      return static_cast<double>(spreads_[own].mean_error());
    };
    return share == 0 ? measured(band) : std::lerp(measured(band), measured(band + 1), share);
  }

 private:
  struct Probe {
    double level;
    std::uint32_t tag;
    float mean_error;
    FRESHET_FIELDS(Probe, level, tag, mean_error)
  };

  static std::uint32_t tag_of(std::int64_t slot) { return static_cast<std::uint32_t>(2 * slot + 1); }

  std::array<Spread, kBands.size()> spreads_;
  std::array<Probe, kProbeCells> probes_;

  FRESHET_LAYOUT(Calibration, 0, 298272, spreads_, probes_)
};

}  // namespace freshet::traffic
