#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/traffic/automatic/local_correction.hpp"
#include "online_models/traffic/automatic/sample.hpp"
#include "online_models/traffic/uncertainty/horizons.hpp"

namespace freshet::traffic {

/// The method `auto`, on each series' Scale: a robust regression for the next slot and one for each band of
/// horizons, each blended with simple forecasts. Every horizon is forecast directly, never from forecasts.
///
/// For each slot, call `observe` and `forecast_next`, again for each correction; and then, when the next
/// slot begins, `close_slot` and the probes.
class AutoForecasters {
 public:
  void restart(Index index, const Seasons& seasons);
  void copy(Index from, Index to);
  void clear(Index index);

  void observe(Index index, Position position, double level, bool corrects);
  /// `target` is the slot after the newest.
  double forecast_next(Index index, Position target);
  /// `target` lies further on.
  [[nodiscard]] double forecast(Index index, Position target) const;

  void close_slot(Index index);
  /// Forecasts `target`, and puts aside how.
  double make_probe(Index index, ProbePlace place, Position target);
  /// The probe aimed at the newest slot.
  void learn_probe(Index index, ProbePlace place);

  /// How often a regression has had to start afresh.
  [[nodiscard]] std::uint64_t repairs() const { return repairs_; }
  void reset_repairs() { repairs_ = 0; }
  [[nodiscard]] std::size_t bytes(std::size_t series) const;
  [[nodiscard]] bool is_consistent(Index index) const;
  void transfer(Archive& archive);

 private:
  static constexpr std::uint32_t kCorrectionsPerCycle = 24;

  struct Present {
    /// What a correction undoes.
    struct Correctable {
      Past past;
      Mixture mixture;
      FRESHET_FIELDS(Correctable, past, mixture)
    };
    struct Forecast {
      Sample<kNearFeatures> sample;
      double level;
      std::uint32_t correction;
      std::uint32_t made;
      FRESHET_FIELDS(Forecast, sample, level, correction, made)
    };

    Correctable now;
    Correctable before_newest;
    std::array<SeasonBin, Past::kSeasons> bins_before_newest;
    Forecast of_newest;
    Forecast of_next;

    FRESHET_LAYOUT(Present, 0, 937936, now, before_newest, bins_before_newest, of_newest, of_next)
  };

  struct NextSlot {
    RidgeRegression<kNearFeatures> regression;
    ErrorScale scale;
    std::array<LocalCorrection, kCorrectionsPerCycle> corrections;
    FRESHET_LAYOUT(NextSlot, 0, 279015, regression, scale, corrections)
  };

  struct Band {
    RidgeRegression<kFarFeatures> regression;
    Mixture mixture;
    ErrorScale scale;
    FRESHET_LAYOUT(Band, 0, 867174, regression, mixture, scale)
  };
  using Bands = std::array<Band, kBands.size()>;
  struct Probe {
    Sample<kFarFeatures> sample;
    FRESHET_LAYOUT(Probe, 0, 171566, sample)
  };
  using Probes = std::array<Probe, kProbeCells>;

  double forecast_by_band(Index index, std::size_t band, Sample<kFarFeatures>& sample) const;

  Rows<Present> presents_;
  Rows<NextSlot> next_slots_;
  Rows<Bands> bands_;
  Rows<Probes> probes_;
  Lists<SeasonBin> bins_;
  std::uint64_t repairs_ = 0;
};

}  // namespace freshet::traffic
