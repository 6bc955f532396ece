#include "online_models/core/report.hpp"

#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet {
namespace {

Total both(Total a, Total b) { return {a.sum + b.sum, a.count + b.count}; }

}  // namespace

Scoreboard::Scoreboard(std::vector<std::string> predictors, std::vector<Measure> measures)
    : predictors_(std::move(predictors)),
      measures_(std::move(measures)),
      cells_(predictors_.size() * measures_.size()) {}

void Scoreboard::end_block(Cell& cell) {
  cell.all_blocks = both(cell.all_blocks, cell.current);
  cell.last_block = std::exchange(cell.current, {});
}

std::vector<Score> Scoreboard::scores() const {
  std::vector<Score> scores;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const Cell& cell = cells_[i];
    const Total lifetime = both(cell.all_blocks, cell.current);
    if (lifetime.count == 0) continue;
    scores.push_back({predictors_[i / measures_.size()], measures_[i % measures_.size()], lifetime,
                      both(cell.last_block, cell.current)});
  }
  return scores;
}

void Scoreboard::reset() { std::ranges::fill(cells_, Cell{}); }

void Scoreboard::transfer(Archive& archive) {
  archive(cells_);
  Archive::require(cells_.size() == predictors_.size() * measures_.size(),
                   "the scoreboard has another shape");
}

}  // namespace freshet
