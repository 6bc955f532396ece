#pragma once

#include "daemon/engine/input/batch.hpp"
#include "daemon/engine/input/record_decoder.hpp"
#include "daemon/engine/input/stray_finder.hpp"

namespace freshet::engine {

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
  void receive(stream::Fetch fetch, std::int64_t now_ms);
  /// If it is `empty`, decodes as many of its records as can be.
  void decode(std::int64_t now_ms, std::int64_t max_future_ms);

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

  [[nodiscard]] bool holds_descriptions() const { return decoder_.describes(); }
  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] std::int64_t next_offset() const { return next_; }
  /// The cursor that the last batch was given.
  [[nodiscard]] std::int64_t reported_offset() const { return reported_; }
  /// It has given all the records below `end`, and knows of no more.
  [[nodiscard]] bool has_reached(std::int64_t end) const {
    return wants_records() && fetched_.at_end && next_ >= end && withheld_ == nullptr;
  }
  /// What its decoder waits for, if it does.
  [[nodiscard]] const std::string& awaited() const { return awaited_; }
  [[nodiscard]] std::int64_t lag() const;
  /// Since when an open transaction has been hiding records, if one is.
  [[nodiscard]] std::optional<std::int64_t> hidden_since_ms() const {
    return next_ < hidden_end_ ? std::optional(hidden_since_ms_) : std::nullopt;
  }

 private:
  struct Decoded {
    ArrivalBuffer arrivals;
    std::shared_ptr<const void> records;
  };

  void decode_records(ArrivalBuffer& buffer, std::int64_t latest_ms);

  std::shared_ptr<const Source> source_;
  RecordDecoder& decoder_;
  stream::Fetch fetched_;  // With the records that have yet to be decoded.
  std::shared_ptr<Decoded> decoded_;
  std::span<const Arrival> arrivals_;
  StrayFinder strays_;
  const Arrival* withheld_ =
      nullptr;  // In `decoded_`: it may be a stray, which only the next record can tell.
  std::string awaited_;
  std::int64_t hidden_end_ = 0;
  std::int64_t hidden_since_ms_ = 0;
  std::int64_t next_;
  std::int64_t reported_;
};

}  // namespace freshet::engine
