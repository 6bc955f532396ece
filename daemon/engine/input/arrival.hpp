#pragma once

#include <array>
#include <memory_resource>

#include "stream/input/reading.hpp"
#include "stream/record.hpp"

namespace freshet::engine {

/// A partition or a file.
struct Source {
  std::string prefix;  ///< Of its events' ids, escaped for JSON: "topic/partition/".
  bool inbox = false;
  std::uint64_t hash = 0;  ///< Of the prefix.
};

/// A decoded record on its way to the model.
struct Arrival {
  stream::Reading reading;
  const Source* source = nullptr;
  std::int64_t offset = 0;
  std::int64_t record_ms = stream::kNoTimestamp;
  std::int64_t merge_ms = 0;  ///< Its place among the arrivals of other partitions.
  std::string_view original;
  bool is_order = false;  ///< Then `original` is the order, and `reading` is unused.
};

/// A run of arrivals that owns their readings' text, so that it can be looked ahead in.
class ArrivalBuffer {
 public:
  [[gnu::flatten]] Arrival& add(const stream::Reading& reading, const Source& source, std::int64_t offset) {
    Arrival& arrival = arrivals_.emplace_back();
    arrival.source = &source;
    arrival.offset = offset;
    arrival.reading = reading;
    arrival.reading.key = keep(reading.key);
    arrival.reading.item = keep(reading.item);
    arrival.reading.event_id = keep(reading.event_id);
    arrival.reading.reason = keep(reading.reason);
    return arrival;
  }

  std::string_view keep(std::string_view text) {
    if (text.empty()) return {};
    auto* copy = static_cast<char*>(text_.allocate(text.size(), 1));
    return {copy, text.copy(copy, text.size())};
  }

  [[nodiscard]] std::span<const Arrival> arrivals() const { return arrivals_; }

  void clear() {
    arrivals_.clear();
    text_.release();
  }

 private:
  std::vector<Arrival> arrivals_;
  std::array<char, 16384> first_block_;
  std::pmr::monotonic_buffer_resource text_{first_block_.data(), first_block_.size()};
};

}  // namespace freshet::engine
