#pragma once

#include "daemon/engine/input/partition_queue.hpp"

namespace freshet::engine {

/// Merges partitions by event time. An event may go on only once no empty queue can still get an earlier one.
///
/// A reader's word that a partition is at its end may be old, so the log is asked for all the ends at once,
/// twice a second. That is enough for live events. Older ones may be part of a burst that is still being
/// written, a batch to each partition in turn, so they also wait until the empty partitions have had time to
/// get theirs.
class Merger {
 public:
  /// The queues must outlive it.
  Merger(stream::Log& log, std::span<PartitionQueue> queues);

  /// Takes note of records that have just been fetched.
  void count_fetched(std::size_t records, std::int64_t now_ms);
  /// Fills in the batch's arrivals, about `limit` at most, and its outlook. Throws LogError.
  void merge(Batch& batch, std::size_t limit, std::int64_t now_ms);
  /// Whether all has been given that the log held a moment before `now_ms`. Throws LogError.
  bool confirm_drained(std::int64_t now_ms);

  /// An empty queue for which more is on its way, or null.
  [[nodiscard]] const PartitionQueue* awaited() const;

 private:
  struct Ends {
    std::vector<std::int64_t> offsets;
    std::int64_t at_ms = 0;
  };

  [[nodiscard]] bool is_stale(std::int64_t now_ms) const;
  [[nodiscard]] bool has_settled(std::int64_t now_ms) const;
  [[nodiscard]] bool may_pass_empty_partition(const PartitionQueue& queue, std::int64_t now_ms) const;
  void ask_for_ends(std::int64_t now_ms);
  void merge_others(Batch& batch, std::size_t limit, std::int64_t now_ms);

  stream::Log& log_;
  std::span<PartitionQueue> queues_;
  std::vector<stream::Partition> partitions_;
  Ends newest_;
  Ends settling_;
  Ends settled_;  // What was written together with the records below these lies below `newest_`.
  double recent_records_ = 0;
  std::int64_t counted_ms_ = 0;
  int description_batches_ = 0;  // Since the others last had a turn.
  std::vector<PartitionQueue*> heap_;
};

}  // namespace freshet::engine
