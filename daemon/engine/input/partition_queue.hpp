#pragma once

#include "daemon/engine/input/batch.hpp"
#include "daemon/engine/input/record_decoder.hpp"

namespace freshet::engine {

/// The `merge_ms` of what need not wait its turn, and must hold nothing up: all but plausible events.
constexpr std::int64_t kAtOnce = std::numeric_limits<std::int64_t>::min();

/// One partition's records, from its reader to their place in a batch.
class PartitionQueue {
 public:
  PartitionQueue(Source source, std::int64_t next_offset, RecordDecoder& decoder)
      : source_(std::make_shared<const Source>(std::move(source))),
        decoder_(decoder),
        next_(next_offset),
        reported_(next_offset) {}

  /// It is `empty`, and has decoded all that it was given.
  [[nodiscard]] bool wants_records() const { return empty() && fetched_.records.empty(); }
  void receive(stream::Fetch fetch);
  /// If it is `empty`, decodes as many of its records as can be. Events after `latest_ms` are not plausible.
  void decode(std::int64_t latest_ms);

  [[nodiscard]] bool empty() const { return arrivals_.empty(); }
  [[nodiscard]] const Arrival& front() const { return arrivals_.front(); }
  /// Moves the events of the front record into the batch.
  void pop_into(Batch& batch) {
    next_ = front().offset + 1;
    do {
      batch.arrivals.push_back(front());
      arrivals_ = arrivals_.subspan(1);
    } while (!empty() && front().part > 0);
  }
  /// Gives the batch the new cursor, and the bytes of what it took.
  void conclude(Batch& batch);

  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] std::int64_t next_offset() const { return next_; }
  /// The cursor that the last batch was given.
  [[nodiscard]] std::int64_t reported_offset() const { return reported_; }
  /// It has given all the records below `end`, and knows of no more.
  [[nodiscard]] bool has_reached(std::int64_t end) const {
    return wants_records() && fetched_.at_end && next_ >= end;
  }
  /// What its decoder waits for, if it does.
  [[nodiscard]] const std::string& awaited() const { return awaited_; }
  [[nodiscard]] std::int64_t lag() const;

 private:
  struct Decoded {
    ArrivalBuffer arrivals;
    std::shared_ptr<const void> records;
  };

  std::shared_ptr<const Source> source_;
  RecordDecoder& decoder_;
  stream::Fetch fetched_;  // With the records that have yet to be decoded.
  std::shared_ptr<Decoded> decoded_;
  std::span<const Arrival> arrivals_;
  std::string awaited_;
  std::int64_t next_;
  std::int64_t reported_;
};

}  // namespace freshet::engine
