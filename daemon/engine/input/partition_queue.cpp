#include "daemon/engine/input/partition_queue.hpp"

namespace freshet::engine {

void PartitionQueue::receive(stream::Fetch fetch, std::int64_t now_ms) {
  fetched_ = std::move(fetch);
  if (!fetched_.records.empty() || withheld_ != nullptr) return;
  // Past transaction markers, which retention may delete.
  next_ = std::max(next_, fetched_.next_offset);
  if (next_ < hidden_end_) return;
  hidden_end_ = fetched_.end_offset;
  hidden_since_ms_ = now_ms;
}

void PartitionQueue::decode(std::int64_t now_ms, std::int64_t max_future_ms) {
  if (!empty() || (fetched_.records.empty() && (withheld_ == nullptr || !fetched_.at_end))) return;
  const std::shared_ptr<Decoded> before = std::exchange(decoded_, std::make_shared<Decoded>());
  decoded_->records = fetched_.storage;
  ArrivalBuffer& buffer = decoded_->arrivals;
  buffer.reserve(fetched_.records.size() + 1);
  if (const Arrival* withheld = std::exchange(withheld_, nullptr)) {
    Arrival& copy = buffer.add(withheld->reading, *source_, withheld->offset);
    copy.record_ms = withheld->record_ms;
    copy.merge_ms = withheld->merge_ms;
    copy.original = buffer.keep(withheld->original);
  }
  decode_records(buffer, now_ms + max_future_ms);
  arrivals_ = buffer.arrivals();
  if (source_->role != Source::Role::events) return;
  const bool more_follows = !fetched_.at_end && fetched_.records.empty();
  if (!strays_.mark(buffer, max_future_ms, more_follows)) return;
  withheld_ = &arrivals_.back();
  arrivals_ = arrivals_.first(arrivals_.size() - 1);
}

void PartitionQueue::decode_records(ArrivalBuffer& buffer, std::int64_t latest_ms) {
  awaited_.clear();
  for (; !fetched_.records.empty(); fetched_.records = fetched_.records.subspan(1)) {
    const stream::Record& record = fetched_.records.front();
    const RecordDecoder::Decoded decoded = decoder_.decode(record);
    if (decoded.readings.empty()) {
      awaited_ = decoded.awaited;
      break;
    }
    std::uint32_t part = 0;
    for (const stream::Reading& reading : decoded.readings) {
      Arrival& arrival = buffer.add(reading, *source_, record.offset);
      const bool is_event = reading.verdict == stream::Reading::Verdict::event;
      if (!is_event) arrival.reading.cause = buffer.keep(reading.cause);
      arrival.record_ms = record.timestamp_ms;
      arrival.merge_ms = is_event && reading.ts_ms <= latest_ms ? reading.ts_ms : kAtOnce;
      arrival.original = decoded.is_command ? buffer.keep(decoded.original) : decoded.original;
      arrival.part = part++;
      arrival.is_command = decoded.is_command;
    }
  }
}

void PartitionQueue::conclude(Batch& batch) {
  if (next_ == reported_) return;
  reported_ = next_;
  batch.ends.push_back({source_, next_});
  batch.storage.push_back(empty() && withheld_ == nullptr ? std::move(decoded_) : decoded_);
}

std::int64_t PartitionQueue::lag() const {
  const std::int64_t held = std::ssize(arrivals_) + std::ssize(fetched_.records);
  return std::max(held, fetched_.end_offset - next_);
}

}  // namespace freshet::engine
