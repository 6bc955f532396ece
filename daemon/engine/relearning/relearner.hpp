#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "daemon/engine/input/inputs.hpp"
#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/relearning/history_reader.hpp"
#include "daemon/engine/snapshots/storage.hpp"

namespace freshet::engine {

/// Learns a shard's history and its input anew, into a state of its own, while the live one goes on. It
/// publishes and journals nothing. For the shard's thread. Throws LogError, or BadRequest if it must give up.
///
/// It works in rounds, each up to where the live cursors stood at its start. For the last, the live state
/// waits.
class Relearner {
 public:
  /// For the work that is pending in `live`. All of these must outlive it.
  Relearner(const Storage& storage, const GuardedState& live, stream::Wakeup& wakeup);

  /// Does a few milliseconds of work. Returns whether there was any.
  bool step(std::int64_t now_ms);
  /// It is about to catch up, so the live state should read no more for now.
  [[nodiscard]] bool closes_in(std::int64_t now_ms) const { return now_ms < closes_in_until_ms_; }
  /// It has learned all that the live state has.
  [[nodiscard]] bool caught_up() const { return caught_up_; }
  [[nodiscard]] std::uint64_t memory_bytes() const { return state_->model->memory_bytes(); }

  /// Once it has `caught_up`: the state that replaces the live one.
  ShardState finish(std::int64_t now_ms);

 private:
  enum class Fate {
    learned,
    unread,  ///< The live state has left it out.
    beyond,  ///< It lies past the round's end.
  };
  struct Deferred {
    std::int64_t record_ms;
    std::string json;
  };

  [[nodiscard]] Cursors live_cursors() const;
  void begin_round();
  void end_round(std::int64_t now_ms);
  bool fetch(std::int64_t now_ms);
  [[nodiscard]] Fate fate_of(const Arrival& arrival);
  /// The round needs more input: to reach its end, or to see where history runs into live events.
  [[nodiscard]] bool reads_on() const;
  /// Teaches some of the history up to `through_ms`. Returns the time of the next of its events, or nothing
  /// if that is not known yet.
  std::optional<std::int64_t> teach_history(std::int64_t through_ms, bool& worked);
  void teach(HistoryReader& history, std::span<const Arrival> arrivals);
  void learn_live(std::int64_t before_ms);
  void carry_out_deferred(std::int64_t through_ms);

  const Storage& storage_;
  const GuardedState& live_;
  stream::Wakeup& wakeup_;
  GuardedState state_;
  Learner learner_;
  const bool rebuilds_;

  std::deque<HistoryReader> histories_;
  std::unordered_map<std::uint64_t, std::int64_t>
      first_live_ms_;              // By the key's hash, while there is history left.
  std::deque<Deferred> deferred_;  // Commands, until the events reach their time.

  std::set<stream::Partition> unshared_;  // The live cursors say nothing about these.
  Cursors reached_;
  Cursors target_;
  std::optional<Inputs> inputs_;
  Batch batch_;
  std::span<const Arrival> waiting_;  // In the batch.
  std::uint64_t live_events_ = 0;
  std::uint64_t live_events_before_round_ = 0;
  std::int64_t first_posted_ = Progress::kNothingPosted;
  std::int64_t closes_in_until_ms_ = 0;
  bool caught_up_ = false;
};

}  // namespace freshet::engine
