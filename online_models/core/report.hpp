#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "online_models/core/layout.hpp"

namespace freshet {

class Archive;

/// What is summed for each scored prediction.
enum class Measure {
  squared_error,
  absolute_error,
  scaled_error,  ///< Absolute error over the series' usual change per step, so that series weigh alike.
  covered,       ///< 1 if the interval held the value.
  hit_at_10,
  reciprocal_rank_at_10,
  shown_at_10,  ///< 1 for each item of the catalogue that has been in a list.
};

struct Total {
  double sum = 0;
  double count = 0;
  FRESHET_FIELDS(Total, sum, count)
};

struct Score {
  std::string predictor;  ///< "model", or a baseline's name.
  Measure measure;
  Total lifetime;
  Total recent;
};

/// A value for Prometheus, named `freshet_<name>`, with the model's key field as a label.
struct Gauge {
  std::string name;
  std::string help;
  std::string key;
  double value;
  std::map<std::string, std::string> labels{};
  bool names_shard = false;  ///< So that a rule can tell its end from its shard's absence.
};

/// How a model is doing. Every figure adds up over shards.
struct Report {
  std::vector<Score> scores;
  std::map<std::string, std::uint64_t> sizes;  ///< Such as "users".
  std::map<std::string, std::uint64_t>
      counters;               ///< Lifetime counts: "evictions", "repairs", and the kind's own.
  std::vector<Gauge> gauges;  ///< A bounded number.
};

/// Running totals of each measure for the model and its baselines.
class Scoreboard {
 public:
  /// "Recent" covers the last one to two times this many predictions.
  static constexpr double kRecentBlock = 5000;

  Scoreboard(std::vector<std::string> predictors, std::vector<Measure> measures);

  /// `predictor` and `measure` are positions in the constructor's lists.
  void add(std::size_t predictor, std::size_t measure, double value) {
    Cell& cell = cells_[predictor * measures_.size() + measure];
    cell.current.sum += value;
    if (++cell.current.count == kRecentBlock) end_block(cell);
  }

  /// Leaves out what was never scored.
  [[nodiscard]] std::vector<Score> scores() const;
  void reset();
  void transfer(Archive& archive);

 private:
  struct Cell {
    Total current;
    Total last_block;
    Total all_blocks;
    FRESHET_LAYOUT(Cell, 0, 701176, current, last_block, all_blocks)
  };

  static void end_block(Cell& cell);

  std::vector<std::string> predictors_;
  std::vector<Measure> measures_;
  std::vector<Cell> cells_;
};

}  // namespace freshet
