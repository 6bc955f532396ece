#pragma once

#include "online_models/core/report.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::ratings {

/// Scores lists of ten, the model's and the trending items, against what their user then rates. It also
/// counts how much of the catalogue each shows.
class ListScores {
 public:
  static constexpr std::size_t kLength = 10;
  enum Lister : std::size_t { kModel, kPopularity, kListers };

  ListScores();

  /// `rated` is kUnknown for an item that is new.
  void score(std::array<std::span<const Scored>, kListers> lists, Index rated);
  void forget(Index item);

  void describe(std::size_t items, Report& report) const;
  void reset() { *this = {}; }
  static constexpr std::size_t kBytesPerItem = kListers * sizeof(std::uint32_t);
  void transfer(Archive& archive);

 private:
  /// How many items were last shown in each of the scoreboard's blocks.
  struct Shown {
    std::uint32_t ever;
    std::uint32_t in_last_block;
    std::uint32_t in_this_block;
    FRESHET_LAYOUT(Shown, 0, 857972, ever, in_last_block, in_this_block)
  };

  [[nodiscard]] std::uint32_t block() const {
    return static_cast<std::uint32_t>(lists_ / static_cast<std::uint64_t>(Scoreboard::kRecentBlock)) + 2;
  }
  void unshow(Lister lister, Index item);

  Scoreboard scoreboard_;
  Rows<std::array<std::uint32_t, kListers>> blocks_;  // By item: when it was last shown, or 0.
  std::array<Shown, kListers> shown_{};
  std::uint64_t lists_ = 0;
};

}  // namespace freshet::ratings
