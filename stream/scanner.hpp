#pragma once

#include <fmt/format.h>

#include "stream/log.hpp"

namespace freshet::stream {

/// Reads one partition from an offset to its end, waiting for records that are on their way.
class Scanner {
 public:
  Scanner(Log& log, Position from) : from_(std::move(from)), reader_(log.read({from_}, wakeup_)) {}

  /// Valid until the next call; null at the end. Throws LogError.
  const Record* next() {
    constexpr std::chrono::seconds kPatience{10};
    for (const auto start = std::chrono::steady_clock::now(); unread_.empty();) {
      const Fetch fetch = reader_->fetch(0);
      storage_ = fetch.storage;
      unread_ = fetch.records;
      if (!unread_.empty()) break;
      if (fetch.at_end && !fetch.lost) return nullptr;
      if (fetch.lost || std::chrono::steady_clock::now() - start > kPatience) {
        throw LogError(fmt::format("cannot read {}/{} at {}", from_.partition.topic, from_.partition.number,
                                   fetch.next_offset));
      }
      wakeup_.wait(std::chrono::milliseconds(10));
    }
    const Record* record = &unread_.front();
    unread_ = unread_.subspan(1);
    return record;
  }

 private:
  Position from_;
  Wakeup wakeup_;
  std::unique_ptr<Reader> reader_;
  std::shared_ptr<const void> storage_;
  std::span<const Record> unread_;
};

}  // namespace freshet::stream
