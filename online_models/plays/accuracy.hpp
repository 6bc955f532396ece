#pragma once

#include "online_models/core/prefetch.hpp"
#include "online_models/core/report.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::plays {

/// The 10 of hit@10 and MRR@10.
constexpr std::size_t kScoredLength = 10;

/// Scores each play against the list that its listener was last offered, and against two baselines: the most
/// popular songs, and the commonest successors of the last song followed by the most popular.
/// The baselines answer as the play arrives, so they need no memory per listener.
class Accuracy {
 public:
  Accuracy();

  void remember(Index listener, std::span<const Scored> offered, const sequence::Items& songs);
  /// Call it before `model` learns the play, for a listener who has been offered a list.
  void score(Index listener, Index song, const sequence::SequenceModel& model);
  void prefetch(Index listener) const {
    if (listener < offers_.size()) prefetch_line(&offers_.read(listener));
  }
  void forget(Index listener) { offers_.clear(listener); }

  [[nodiscard]] std::vector<Score> scores() const { return scoreboard_.scores(); }
  void reset() { scoreboard_.reset(); }

  static constexpr std::size_t kBytesPerListener = kScoredLength * sizeof(sequence::Serial);
  void transfer(Archive& archive);

 private:
  using Offer = std::array<sequence::Serial, kScoredLength>;

  void record(std::size_t predictor, std::size_t place);

  Rows<Offer> offers_;
  Scoreboard scoreboard_;
};

}  // namespace freshet::plays
