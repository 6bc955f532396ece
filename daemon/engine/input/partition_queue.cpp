#include "daemon/engine/input/partition_queue.hpp"

namespace freshet::engine {

void PartitionQueue::receive(stream::Fetch fetch) {
  fetched_ = std::move(fetch);
  // Past transaction markers, which retention may delete.
  if (fetched_.records.empty()) next_ = std::max(next_, fetched_.next_offset);
}

void PartitionQueue::decode(std::int64_t latest_ms) {
  if (!empty() || fetched_.records.empty()) return;
  decoded_ = std::make_shared<Decoded>();
  decoded_->records = fetched_.storage;
  ArrivalBuffer& buffer = decoded_->arrivals;
  buffer.reserve(fetched_.records.size());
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
      arrival.original = decoded.original;
      arrival.part = part++;
      arrival.is_command = decoded.is_command;
    }
  }
  arrivals_ = buffer.arrivals();
}

void PartitionQueue::conclude(Batch& batch) {
  if (next_ == reported_) return;
  reported_ = next_;
  batch.ends.push_back({source_, next_});
  batch.storage.push_back(empty() ? std::move(decoded_) : decoded_);
}

std::int64_t PartitionQueue::lag() const {
  const std::int64_t held = std::ssize(arrivals_) + std::ssize(fetched_.records);
  return fetched_.at_end ? held : std::max(held, fetched_.end_offset - next_);
}

}  // namespace freshet::engine
