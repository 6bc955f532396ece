#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/settings.hpp"
#include "online_models/traffic/textbook/slot_values.hpp"
#include "online_models/traffic/time/seasons.hpp"

namespace freshet::traffic {

/// For each series, x̂_t = Σ w_k·x_(t − lag_k), with the w that minimise Σ forgetting^age·(x − x̂)².
///
/// The least squares are kept as a QR factorisation, updated by Givens rotations without square roots
/// (Gentleman, 1973): exact after every value, and stable where the usual recursive form blows up.
class Autoregressions {
 public:
  static constexpr std::size_t kMostLags = 32;

  /// Forecasts step by step, each from those before it. Valid until the next change.
  class Path {
   public:
    Path(const Autoregressions& all, Index index, SlotValues::View values)
        : all_(all), index_(index), values_(values) {}

    /// One call goes at most kLongestNearHorizon further, which bounds the work of a long gap.
    double at(std::int64_t wall_slot);

   private:
    double& forecast(std::int64_t place) { return place == 0 ? first_ : later_[place - 1]; }

    const Autoregressions& all_;
    Index index_;
    SlotValues::View values_;
    std::int64_t length_ = 0;
    double first_ = 0;  // Apart from the rest, so that one step allocates nothing.
    std::vector<double> later_;
  };

  /// Returns the longest lag.
  std::int64_t restart(Index index, const Settings& settings, const Seasons& seasons);
  /// Puts `value` among `all_values` and fits it: in place of the last one fitted, if it `corrects` that.
  void learn(Index index, SlotValues& all_values, std::int64_t wall_slot, double value, bool corrects,
             const Settings& settings);

  void copy(Index from, Index to) {
    heads_.copy(from, to);
    numbers_.copy(from, to);
  }
  void clear(Index index);
  [[nodiscard]] std::size_t bytes(std::size_t series) const {
    return series * sizeof(Head) + numbers_.bytes();
  }
  [[nodiscard]] bool is_consistent(Index index) const;
  void transfer(Archive& archive) { archive(heads_, numbers_); }

 private:
  struct Summary {
    double rows;
    double mean_square;
    double mean_square_change;
    double lowest;
    double highest;
    FRESHET_FIELDS(Summary, rows, mean_square, mean_square_change, lowest, highest)
  };
  /// Each fit is written beside the one before it, from which a correction starts again.
  struct Head {
    std::uint32_t lag_count;
    std::uint16_t current;
    std::uint16_t follows_gap;
    std::array<Summary, 2> summaries;
    std::array<std::int32_t, kMostLags> lags;
    FRESHET_LAYOUT(Head, 0, 436952, lag_count, current, follows_gap, summaries, lags)
  };

  void fill_gap(Index index, SlotValues& all_values, std::int64_t wall_slot) const;

  Rows<Head> heads_;
  Lists<double> numbers_;  // The weights, and then two factorisations.
};

}  // namespace freshet::traffic
