#include "daemon/engine/input/merger.hpp"

#include <cmath>

namespace freshet::engine {
namespace {

constexpr std::int64_t kEndsHoldMs = 500;
/// An event that is this young can overtake only events that are about as young.
constexpr std::int64_t kLiveMs = 2000;
/// A trickle is written in order, and should not wait. A producer that is busy may hold a batch this long.
constexpr double kSettleMsPerRecord = 1;
constexpr double kLongestSettleMs = 500;
constexpr double kRecentMs = 1000;

bool comes_later(const PartitionQueue* a, const PartitionQueue* b) {
  const Arrival& first = a->front();
  const Arrival& second = b->front();
  return std::tie(first.merge_ms, first.record_ms, first.source->hash) >
         std::tie(second.merge_ms, second.record_ms, second.source->hash);
}

}  // namespace

Merger::Merger(stream::Log& log, std::span<PartitionQueue> queues)
    : log_(log),
      queues_(queues),
      newest_{std::vector<std::int64_t>(queues.size())},
      settling_(newest_),
      settled_(newest_) {
  for (const PartitionQueue& queue : queues) partitions_.push_back(queue.source().partition);
}

void Merger::count_fetched(std::size_t records, std::int64_t now_ms) {
  if (records == 0) return;
  if (now_ms != counted_ms_)
    recent_records_ *= std::exp(-static_cast<double>(std::abs(now_ms - counted_ms_)) / kRecentMs);
  recent_records_ += static_cast<double>(records);
  counted_ms_ = now_ms;
}

bool Merger::is_stale(std::int64_t now_ms) const { return std::abs(now_ms - newest_.at_ms) >= kEndsHoldMs; }

bool Merger::has_settled(std::int64_t now_ms) const {
  double records = recent_records_;
  for (const PartitionQueue& queue : queues_) records += static_cast<double>(queue.lag());
  return static_cast<double>(std::abs(now_ms - settling_.at_ms)) >=
         std::min(kSettleMsPerRecord * records, kLongestSettleMs);
}

void Merger::ask_for_ends(std::int64_t now_ms) {
  newest_ = {log_.ends(partitions_), now_ms};
  if (has_settled(now_ms)) settled_ = std::exchange(settling_, newest_);
}

const PartitionQueue* Merger::awaited() const {
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    if (queues_[index].empty() && !queues_[index].has_reached(newest_.offsets[index])) return &queues_[index];
  }
  return nullptr;
}

bool Merger::may_pass_empty_partition(const PartitionQueue& queue, std::int64_t now_ms) const {
  const Arrival& arrival = queue.front();
  return arrival.offset < settled_.offsets[&queue - queues_.data()] || arrival.merge_ms >= now_ms - kLiveMs ||
         arrival.merge_ms == kAtOnce || arrival.source->role != Source::Role::events;
}

/// Descriptions come first, but a long catalogue leaves events a turn now and then.
void Merger::merge(Batch& batch, std::size_t limit, std::int64_t now_ms) {
  constexpr int kDescriptionBatchesPerTurn = 8;
  const auto has_description = [](const PartitionQueue& queue) {
    return queue.holds_descriptions() && !queue.empty() && queue.front().is_command;
  };
  const auto describing = std::ranges::find_if(queues_, has_description);
  if (describing == queues_.end() || description_batches_ == kDescriptionBatchesPerTurn) {
    description_batches_ = 0;
    merge_others(batch, limit, now_ms);
    if (describing == queues_.end()) return;
    batch.outlook = Batch::Outlook::more;
    if (!batch.arrivals.empty()) return;
  }
  ++description_batches_;
  while (batch.arrivals.size() < limit && has_description(*describing)) describing->pop_into(batch);
}

void Merger::merge_others(Batch& batch, std::size_t limit, std::int64_t now_ms) {
  heap_.clear();
  bool has_empty_partition = false;
  for (PartitionQueue& queue : queues_) {
    if (queue.empty()) {
      has_empty_partition |= queue.source().role == Source::Role::events;
    } else if (queue.front().is_command) {
      if (!queue.holds_descriptions()) return queue.pop_into(batch);
    } else {
      heap_.push_back(&queue);
    }
  }
  if (awaited() != nullptr) return;
  if (heap_.empty()) {
    batch.outlook = Batch::Outlook::drained;
    return;
  }
  std::ranges::make_heap(heap_, comes_later);
  const auto held_back = [&] {
    return has_empty_partition && !may_pass_empty_partition(*heap_.front(), now_ms);
  };
  if (heap_.size() < queues_.size() && (is_stale(now_ms) || (held_back() && has_settled(now_ms)))) {
    ask_for_ends(now_ms);
    if (awaited() != nullptr) return;
  }
  if (held_back()) {
    batch.outlook = Batch::Outlook::pause;
    return;
  }
  batch.arrivals.reserve(limit);
  do {
    std::ranges::pop_heap(heap_, comes_later);
    PartitionQueue& queue = *heap_.back();
    queue.pop_into(batch);
    if (queue.empty() || queue.front().is_command) return;
    std::ranges::push_heap(heap_, comes_later);
  } while (batch.arrivals.size() < limit && !held_back());
}

bool Merger::confirm_drained(std::int64_t now_ms) {
  if (is_stale(now_ms)) ask_for_ends(now_ms);
  return awaited() == nullptr && std::ranges::all_of(queues_, &PartitionQueue::empty);
}

}  // namespace freshet::engine
