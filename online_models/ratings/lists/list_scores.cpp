#include "online_models/ratings/lists/list_scores.hpp"

#include "online_models/core/archive.hpp"

namespace freshet::ratings {
namespace {

constexpr std::array<const char*, ListScores::kListers> kNames{"model", "popularity"};

}  // namespace

ListScores::ListScores()
    : scoreboard_({kNames.begin(), kNames.end()}, {Measure::hit_at_10, Measure::reciprocal_rank_at_10}) {}

void ListScores::score(std::array<std::span<const Scored>, kListers> lists, Index rated) {
  for (const Lister lister : {kModel, kPopularity}) {
    const auto list = lists[lister].first(std::min(lists[lister].size(), kLength));
    const auto found = std::ranges::find(list, rated, &Scored::index);
    const double hit = found != list.end() ? 1 : 0;
    scoreboard_.add(lister, 0, hit);
    scoreboard_.add(lister, 1, hit / static_cast<double>(found - list.begin() + 1));
    for (const Scored entry : list) {
      blocks_.reach(entry.index);
      unshow(lister, entry.index);
      blocks_.write(entry.index)[lister] = block();
      ++shown_[lister].ever;
      ++shown_[lister].in_this_block;
    }
  }
  if (const std::uint32_t before = block(); ++lists_, block() != before) {
    for (Shown& shown : shown_) shown.in_last_block = std::exchange(shown.in_this_block, 0);
  }
}

void ListScores::unshow(Lister lister, Index item) {
  const std::uint32_t when = std::exchange(blocks_.write(item)[lister], 0);
  shown_[lister].ever -= when != 0 ? 1 : 0;
  shown_[lister].in_last_block -= when == block() - 1 ? 1 : 0;
  shown_[lister].in_this_block -= when == block() ? 1 : 0;
}

void ListScores::forget(Index item) {
  if (item >= blocks_.size()) return;
  for (const Lister lister : {kModel, kPopularity}) unshow(lister, item);
}

void ListScores::describe(std::size_t items, Report& report) const {
  std::ranges::copy(scoreboard_.scores(), std::back_inserter(report.scores));
  for (std::size_t lister = 0; lister < kListers && lists_ > 0 && items > 0; ++lister) {
    const auto share = [&](double count) { return Total{count, static_cast<double>(items)}; };
    const Shown& shown = shown_[lister];
    report.scores.push_back({kNames[lister], Measure::shown_at_10, share(shown.ever),
                             share(shown.in_last_block + shown.in_this_block)});
  }
}

void ListScores::transfer(Archive& archive) {
  archive.section("list_scores", 1);
  archive(scoreboard_, blocks_, shown_[kModel], shown_[kPopularity], lists_);
}

}  // namespace freshet::ratings
