#pragma once

#include "daemon/engine/input/batch.hpp"
#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/learning/crash_guard.hpp"
#include "daemon/engine/learning/guarded_state.hpp"
#include "online_models/core/outbox.hpp"
#include "stream/log.hpp"

namespace freshet::engine {

inline Event event_of(const stream::Reading& reading, std::int64_t now_ms) {
  Event event = reading;
  event.now_ms = now_ms;
  return event;
}

/// Why an event that was read may not be learned by `model`, in the shard that `place` names, now, if so.
std::optional<Refusal> validate(const ModelSpec& spec, const Lineage& place, const Model& model,
                                const Event& event);

/// The only code that changes a GuardedState, for the thread that owns it. Every event, from Kafka, the
/// embedded log or a file, goes through its one step: validate, predict, score, learn, publish.
class Learner {
 public:
  struct Outputs {
    bool predictions = false;
    bool journal = false;
    std::size_t rejection_bytes =
        stream::kUsualRecordLimit;  ///< The most that a rejected event's record takes.
  };

  Learner(GuardedState& state, Outputs outputs);

  /// Stamps the changes that follow.
  void set_time(std::int64_t now_ms) { now_ms_ = now_ms; }
  [[nodiscard]] std::int64_t time_ms() const { return now_ms_; }

  /// Learns, rejects or skips arrivals that are not commands. Returns whether `guard` knew one for poison.
  bool learn(std::span<const Arrival> arrivals, CrashGuard* guard = nullptr);
  /// Lets the model act on the time up to which its input is complete.
  void advance(std::int64_t through_ms);
  void erase(const Erasure& erasure);
  /// These two throw BadRequest, having changed nothing.
  void command(std::string_view json);
  void reconfigure(std::string_view stored_settings);
  void limit_memory(std::uint64_t bytes);
  /// Publishes and remembers why a command was not carried out.
  void refuse(const Arrival& command, const std::string& reason);

  /// Moves the cursors as the batch says.
  void pass(const Batch& batch);
  /// For the changes that need no entry of their own, as the progress is journaled whole.
  void update_progress(const std::function<void(Progress&)>& change);
  void set_lineage(const Lineage& lineage);
  /// Journals a digest of the model, or of one of its `slices`, for followers to compare.
  void journal_digest(std::uint32_t slice, std::uint32_t slices);

  /// Applies a batch of the journal. False if it holds a digest that the state does not match. Throws
  /// DamagedState or NewerState.
  [[nodiscard]] bool replay(const journal::Record& batch, std::int64_t offset);

  /// For a backtest or a Relearner, which have no journal. See Model.
  void flush();
  void pass_over(const Event& event);
  void refit(int sweeps);

  /// What has been produced since `clear`.
  [[nodiscard]] Outbox& predictions() { return predictions_; }
  [[nodiscard]] const Outbox& rejections() const { return rejections_; }
  [[nodiscard]] journal::BatchWriter& batches() { return batches_; }
  void clear();

 private:
  class Replay;

  /// Makes a change, and journals it.
  void make(const std::function<void(journal::Changes&)>& change);
  void offer(ShardState& state, const Arrival& arrival);
  void reject(ShardState& state, const Arrival& arrival, std::string_view cause, std::string_view reason);
  void set_origin(Outbox& outbox, const Arrival& arrival);

  GuardedState& state_;
  Outputs outputs_;
  std::int64_t now_ms_ = 0;
  Outbox predictions_;
  Outbox rejections_;
  journal::BatchWriter batches_;
  std::string origin_;
};

}  // namespace freshet::engine
