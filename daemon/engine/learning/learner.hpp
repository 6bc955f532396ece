#pragma once

#include "daemon/engine/input/arrival.hpp"
#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/learning/shard_state.hpp"
#include "daemon/engine/learning/turn.hpp"
#include "online_models/core/outbox.hpp"

namespace freshet::engine {

inline Event event_of(const stream::Reading& reading, std::int64_t now_ms) {
  return {reading.key, reading.item, reading.value, reading.ts_ms, now_ms};
}

/// Why an event that was read may not be learned by `model`, in the shard that `place` names, now, if so.
std::optional<Refusal> validate(const ModelSpec& spec, const Lineage& place, const Model& model,
                                const Event& event);

/// The one step that every event goes through, from Kafka, the embedded log or a file: validate, predict,
/// score, learn, publish. Each change of state is made here, both at first and when the journal is replayed.
class Learner final : private journal::Changes {
 public:
  struct Outputs {
    bool predictions = false;
    bool journal = false;
  };

  Learner(ShardState& state, Outputs outputs);

  /// Stamps the changes that follow.
  void set_time(std::int64_t now_ms) { now_ms_ = now_ms; }
  [[nodiscard]] std::int64_t time_ms() const { return now_ms_; }

  /// Learns, rejects or skips arrivals that are not orders. `before` is called ahead of each, and may veto
  /// it.
  template <class Before>
  void offer(std::span<const Arrival> arrivals, const Before& before) {
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
      if (i + Model::kLookAhead < arrivals.size()) prefetch(arrivals[i + Model::kLookAhead].reading);
      if (before(arrivals[i])) offer(arrivals[i]);
    }
  }
  void reject(const Arrival& arrival, std::string_view cause, std::string_view reason);

  void advance() override;
  void erase(std::string_view key, Erasure erasure) override;
  /// Throws BadRequest, having changed nothing.
  void command(std::string_view json) override;
  void settings(std::string_view block) override;

  /// Applies a batch of the journal, sharing `turn` between its events. Throws DamagedState.
  void replay(const journal::Record& batch, Turn& turn);

  /// What has been produced since `clear`.
  [[nodiscard]] Outbox& predictions() { return predictions_; }
  [[nodiscard]] const Outbox& rejections() const { return rejections_; }
  [[nodiscard]] journal::BatchWriter& batches() { return batches_; }
  void clear();

 private:
  void prefetch(const stream::Reading& reading) const {
    if (reading.verdict == stream::Reading::Verdict::event)
      state_.model->prefetch(event_of(reading, now_ms_));
  }
  void offer(const Arrival& arrival);
  [[nodiscard]] bool erased(const Arrival& arrival) const;
  void learn(const Event& event, std::uint64_t id_hash) override;
  void progress(Progress progress) override { state_.progress = std::move(progress); }

  ShardState& state_;
  bool journaling_;
  Turn* replay_turn_ = nullptr;
  std::int64_t now_ms_ = 0;
  Outbox predictions_;
  Outbox rejections_;
  journal::BatchWriter batches_;
};

}  // namespace freshet::engine
