#pragma once

#include "daemon/engine/learning/erasures.hpp"
#include "daemon/engine/learning/progress.hpp"
#include "daemon/engine/learning/recent_event_ids.hpp"
#include "daemon/engine/spec/model_spec.hpp"

namespace freshet::engine {

/// Which journal a state belongs to, and where in it the state stands.
struct Lineage {
  std::uint64_t journal_id = 0;     ///< Random, and shared by a model's shards.
  std::uint64_t imported_from = 0;  ///< The journal id of the snapshot that it began with, if any.
  std::uint64_t generation = 0;     ///< Rises with each rollback, rebuild or split.
  std::uint64_t sequence = 0;       ///< Of the last journal record applied.
  std::int64_t anchor_offset = 0;   ///< In a snapshot: that record lies at or after this offset.
  std::uint64_t journal_bytes = 0;  ///< Written so far.
  std::int64_t time_ms = 0;         ///< Of that record.
  std::int32_t shard = 0;
  std::int32_t shards = 1;

  /// Moves on by one journal record.
  void pass(std::int64_t record_time_ms, std::size_t body_bytes) {
    ++sequence;
    time_ms = record_time_ms;
    journal_bytes += body_bytes;
  }
  bool operator==(const Lineage&) const = default;
  FRESHET_LAYOUT(Lineage, 0, 531909, journal_id, imported_from, generation, sequence, anchor_offset,
                 journal_bytes, time_ms, shard, shards)
};

/// All that a snapshot holds. Copying is cheap, and gives a frozen state.
class ShardState {
 public:
  /// An empty model, within its `max_memory` or else within `default_limit`.
  ShardState(SpecPointer settings, Lineage origin, std::uint64_t default_limit);
  ShardState(const ShardState& other);
  ShardState(ShardState&&) = default;
  ShardState& operator=(ShardState&&) = default;
  ~ShardState() = default;

  /// Over all shards. It decides what is evicted, so it is state, and the same wherever the shard is held.
  [[nodiscard]] std::uint64_t memory_limit() const { return memory_limit_; }
  void limit_memory(std::uint64_t bytes);

  /// Goes on under settings that do not `conflict` with the present ones.
  void reconfigure(SpecPointer settings);
  /// Makes ready for an inbox that is not the one it has read.
  void leave_inbox();
  /// Becomes one of more shards, and forgets the keys that belong to the others.
  void narrow(int shard, int shards);
  void forget_keys(const std::function<bool(std::string_view)>& unwanted);

  Lineage lineage;
  SpecPointer spec;
  Progress progress;
  Erasures erasures;
  RecentEventIds event_ids;
  std::unique_ptr<Model> model;
  /// Part of it was learned by older code, so another instance that did so from another snapshot may differ.
  bool migrated = false;

 private:
  std::uint64_t memory_limit_ = 0;
};

}  // namespace freshet::engine
