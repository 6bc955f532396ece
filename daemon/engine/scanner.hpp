#pragma once

#include <fmt/format.h>

#include "daemon/engine/clock.hpp"
#include "stream/log.hpp"

namespace freshet::engine {

/// Reads one partition from an offset to its end, waiting for records that are on their way.
class Scanner {
 public:
  Scanner(stream::Log& log, stream::Position from)
      : from_(std::move(from)), reader_(log.read({from_}, wakeup_)) {}

  /// Valid until the next call; null at the end. Throws LogError.
  const stream::Record* next() {
    constexpr double kPatienceSeconds = 10;
    for (const Stopwatch waited; unread_.empty();) {
      const stream::Fetch fetch = reader_->fetch(0);
      unread_ = fetch.records;
      if (!unread_.empty()) break;
      if (fetch.at_end && !fetch.lost) return nullptr;
      if (fetch.lost || waited.seconds() > kPatienceSeconds) {
        throw stream::LogError(fmt::format("cannot read {}/{} at {}", from_.partition.topic,
                                           from_.partition.number, fetch.next_offset));
      }
      wakeup_.wait(std::chrono::milliseconds(10));
    }
    const stream::Record* record = &unread_.front();
    unread_ = unread_.subspan(1);
    return record;
  }

 private:
  stream::Position from_;
  stream::Wakeup wakeup_;
  std::unique_ptr<stream::Reader> reader_;
  std::span<const stream::Record> unread_;
};

}  // namespace freshet::engine
