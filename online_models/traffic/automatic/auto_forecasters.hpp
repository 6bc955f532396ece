#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/traffic/automatic/arbiter.hpp"
#include "online_models/traffic/automatic/local_correction.hpp"
#include "online_models/traffic/automatic/sample.hpp"
#include "online_models/traffic/automatic/trend_bank.hpp"
#include "online_models/traffic/normal/normal.hpp"
#include "online_models/traffic/uncertainty/horizons.hpp"

namespace freshet::traffic {

/// The method `auto`, on each series' Scale and for ordinary days: a robust regression for the next slot and
/// one for each band of horizons, each blended with simple forecasts. Every horizon is forecast directly,
/// never from forecasts. Until they have proved themselves, the TrendBank and the Normal answer.
///
/// For each slot, call `observe` and `forecast_next`, again for each correction; and then, when the next
/// slot begins, `close_slot` and the probes.
class AutoForecasters {
 public:
  /// A slot's level on an ordinary day.
  struct Lesson {
    double level;
    double for_seasons;  ///< The same, or in an incident the normal level; as is the next.
    double for_trends;
    double normal;
    float seasonality;  ///< As the Normal has it.
    bool is_abnormal = false;
  };
  struct Target {
    Position position;
    Normal::Outline normal;
  };

  void restart(Index index, const Seasons& seasons, Step step, Scale scale);
  void copy(Index from, Index to);
  void clear(Index index);
  void prefetch(Index index) const {
    prefetch_object(presents_.read(index));
    prefetch_object(trends_.read(index));
  }

  void observe(Index index, Position position, const Lesson& lesson, bool corrects);
  /// What was forecast for a slot that is about to be observed, if it is the one after the last.
  [[nodiscard]] std::optional<double> ordinary_forecast(Index index, Position position, bool corrects) const;
  [[nodiscard]] bool only_rises(Index index) const { return trends_.read(index).bank.only_rises(); }
  /// `target` is the slot after the newest.
  double forecast_next(Index index, Position target);
  /// In an incident and for a while after, the regression expects a return to a normal that may be gone.
  [[nodiscard]] bool is_upset(Index index) const { return trends_.read(index).now.upset.slots_left > 0; }
  /// Revises `forecast_next` then, given the next slot's normal.
  double follow_upset(Index index, double normal);
  /// `target` lies further on.
  [[nodiscard]] double forecast(Index index, const Target& target) const;

  /// Takes what has been withheld from the trends for the new normal.
  void accept(Index index);
  /// The level has leapt, which misleads the bands' regressions. They must earn their share again.
  void distrust_regressions(Index index);

  /// Whether they are clearly better than the structural forecast, for some near horizon.
  [[nodiscard]] bool regressions_pay(Index index) const;

  void close_slot(Index index);
  /// Forecasts `target`, and puts aside how.
  double make_probe(Index index, ProbePlace place, const Target& target);
  /// The probe aimed at the newest slot.
  void learn_probe(Index index, ProbePlace place);

  /// How often a regression has had to start afresh.
  [[nodiscard]] std::uint64_t repairs() const { return repairs_; }
  void reset_repairs() { repairs_ = 0; }
  [[nodiscard]] std::size_t bytes(std::size_t series) const;
  [[nodiscard]] bool is_consistent(Index index) const;
  void transfer(Archive& archive);

  /// These are in migrations/.
  [[nodiscard]] std::optional<double> usual_level(Index index, double length, double from, double to) const;
  void start_trends(Index index, const Seasons& seasons, Step step, Scale scale);
  void learn_trend(Index index, Position position, double level);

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
    Arbiter arbiter;
    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Band, 1, 406810, regression, mixture, scale, arbiter)
  };
  using Bands = std::array<Band, kBands.size()>;
  struct Probe {
    Sample<kFarFeatures> sample;
    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Probe, 1, 703281, sample)
  };
  using Probes = std::array<Probe, kProbeCells>;

  struct Trends {
    struct Forecast {
      double level;
      double by_bank;
      double shifted;  // The normal with the newest departure, while the series is upset.
      FRESHET_FIELDS(Forecast, level, by_bank, shifted)
    };
    struct Upset {
      double normal;  // Of the newest slot.
      float error;    // Over the last few slots, as is the next.
      float shifted_error;
      std::uint64_t slots_left;
      FRESHET_FIELDS(Upset, normal, error, shifted_error, slots_left)
    };

    /// Exponential means of the level less its normal.
    struct Departure {
      double quick;
      double slow;
      double usual_slow;  // The mean size of `slow`.
      double count;
      double withheld;   // The part of the newest level that was kept from the bank.
      double unlearned;  // The same, unless it is a lone spike's.
      double wander;     // The mean distance of the normal from the mean of all levels.
      Upset upset;
      FRESHET_FIELDS(Departure, quick, slow, usual_slow, count, withheld, unlearned, wander, upset)
    };

    TrendBank bank;
    Arbiter arbiter;
    Forecast of_newest;
    Forecast of_next;
    Departure now;
    Departure before_newest;
    float seasonal;  // From 0 to 1, as is the next. Either gives the Normal its share beside the bank.
    float stationary;
    std::uint64_t has_come_round;
    FRESHET_LAYOUT(Trends, 0, 369641, bank, arbiter, of_newest, of_next, now, before_newest, seasonal,
                   stationary, has_come_round)
  };

  void observe_trends(Index index, Position position, const Lesson& lesson, bool corrects);
  static void learn_upset(Trends& trends, const Lesson& lesson);
  void describe(Index index, const Target& target, Sample<kFarFeatures>& sample) const;
  [[nodiscard]] float structural(Index index, std::size_t band, const Sample<kFarFeatures>& sample) const;
  double forecast_by_band(Index index, std::size_t band, Sample<kFarFeatures>& sample) const;

  Rows<Present> presents_;
  Rows<NextSlot> next_slots_;
  Rows<Bands> bands_;
  Rows<Probes> probes_;
  Lists<SeasonBin> bins_;
  Rows<Trends> trends_;
  Lists<float> filters_;
  std::uint64_t repairs_ = 0;
};

}  // namespace freshet::traffic
