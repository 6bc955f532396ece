#pragma once

#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/learning/shard_state.hpp"
#include "online_models/core/outbox.hpp"

namespace freshet::engine {

/// What each entry of the journal does to a state: the same when it is first made and when it is replayed.
class StateChanges : public journal::Changes {
 public:
  StateChanges(ShardState& state, std::int64_t now_ms, Outbox& predictions)
      : state_(state), now_ms_(now_ms), predictions_(predictions) {}

  void learn(const Event& event, std::uint64_t id_hash) override {
    state_.model->learn(event, predictions_);
    if (id_hash != 0) state_.event_ids.add(id_hash, state_.spec->event_id_window);
  }
  void advance(std::int64_t through_ms) override { state_.model->advance(through_ms, predictions_); }
  void erase(const Erasure& erasure) override;
  /// These two throw BadRequest, having changed nothing.
  void command(std::string_view json) override;
  void settings(std::string_view stored) override;
  void limit_memory(std::uint64_t bytes) override { state_.limit_memory(bytes); }
  void leave_inbox() override { state_.leave_inbox(); }
  void progress(Progress progress) override { state_.progress = std::move(progress); }

 private:
  ShardState& state_;
  std::int64_t now_ms_;
  Outbox& predictions_;
};

}  // namespace freshet::engine
