#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "online_models/core/archive.hpp"

namespace freshet::engine {

using CountsByCause = std::map<std::string, std::uint64_t, std::less<>>;

/// What became of the events.
struct Counts {
  std::uint64_t learned = 0;
  CountsByCause rejected;
  CountsByCause skipped;

  Counts& operator+=(const Counts& other) {
    learned += other.learned;
    for (const auto& [cause, count] : other.rejected) rejected[cause] += count;
    for (const auto& [cause, count] : other.skipped) skipped[cause] += count;
    return *this;
  }
  void transfer(Archive& archive) { archive(learned, rejected, skipped); }
};

inline void count_one(CountsByCause& counts, std::string_view cause) {
  const auto found = counts.find(cause);
  ++(found == counts.end() ? counts[std::string(cause)] : found->second);
}

inline std::uint64_t total(const CountsByCause& counts) {
  std::uint64_t sum = 0;
  for (const auto& entry : counts) sum += entry.second;
  return sum;
}

/// How far one partition has been read.
struct Cursor {
  std::int64_t next = 0;
  /// The last record read, by which a topic is told from another of the same name. -1 if there was none.
  std::int64_t last_offset = -1;
  std::uint64_t last_hash = 0;
  bool operator==(const Cursor&) const = default;
};

/// The part of a shard's state that is journaled whole with each commit.
struct Progress {
  Counts counts;
  std::map<std::string, std::map<int, Cursor>> cursors;  ///< By topic and partition.
  Cursor inbox;
  /// Orders below this inbox offset have been carried out, and are passed over if the inbox is read again.
  std::int64_t orders_done = 0;
  std::string log_identity;  ///< The log that the cursors point into.
  std::int64_t newest_record_ms = 0;
  std::int64_t lag = 0;
  /// The last order that could not be carried out, so that whoever gave it can be told.
  std::int64_t refused_order = -1;
  std::string refusal;

  void transfer(Archive& archive) {
    archive.section("progress", 1);
    archive(counts, cursors, inbox, orders_done, log_identity, newest_record_ms, lag, refused_order, refusal);
  }
};

}  // namespace freshet::engine
