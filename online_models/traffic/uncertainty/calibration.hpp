#pragma once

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

  /// Learns from a probe whose slot has come.
  void resolve(ProbePlace place, double level, const Coverage& coverage) {
    // Slower than for one step: the outcome comes late, and neighbouring probes miss together.
    constexpr Spread::Gains kGains{0.01, 0.04F};
    const Probe& probe = probes_[place.cell];
    spreads_[place.band].learn(level - probe.level, probe.mean_error, coverage, kGains);
  }

  /// Interpolates between the bands' middles. A band that has had few probes leans on the one before.
  [[nodiscard]] Reach reach(std::int64_t horizon, Reach one_step, const Coverage& coverage) const {
    constexpr double kProbesToTrust = 8;
    constexpr double kGrowthPerBand = 1.3;
    const auto blend = [](Reach from, Reach to, double share) {
      return Reach{std::lerp(from.below, to.below, share), std::lerp(from.above, to.above, share)};
    };
    Reach nearer = one_step;
    double nearer_middle = 1;
    for (std::size_t band = 0; band < kBands.size(); ++band) {
      const Spread& spread = spreads_[band];
      const Reach guess{kGrowthPerBand * nearer.below, kGrowthPerBand * nearer.above};
      const Reach reach =
          blend(guess, spread.reach(coverage), spread.count() / (spread.count() + kProbesToTrust));
      const double middle = kBands[band].middle();
      if (const auto steps = static_cast<double>(horizon); steps <= middle) {
        return blend(nearer, reach, std::sqrt((steps - nearer_middle) / (middle - nearer_middle)));
      }
      nearer = reach;
      nearer_middle = middle;
    }
    return nearer;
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
