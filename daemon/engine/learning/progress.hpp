#pragma once

#include <cstdint>
#include <limits>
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

/// How far one topic has been read.
struct TopicProgress {
  std::string id;
  std::map<int, std::int64_t> next;  ///< By partition.

  bool operator==(const TopicProgress&) const = default;
  void transfer(Archive& archive) { archive(id, next); }
};

/// The part of a shard's state that is journaled whole with each commit.
struct Progress {
  Counts counts;
  std::map<std::string, TopicProgress> topics;
  std::int64_t inbox_next = 0;
  /// Orders below this inbox offset have been carried out, and are passed over if the inbox is read again.
  std::int64_t orders_done = 0;
  std::int64_t newest_record_ms = 0;
  std::int64_t lag = 0;
  /// The inbox offset of the first event or command that the model took in, which a rebuild would need.
  std::int64_t first_posted = kNothingPosted;
  /// Why the latest orders that could not be carried out were refused, by inbox offset.
  std::map<std::int64_t, std::string> refusals;

  static constexpr std::int64_t kNothingPosted = std::numeric_limits<std::int64_t>::max();

  void transfer(Archive& archive) {
    archive.section("progress", 1);
    archive(counts, topics, inbox_next, orders_done, newest_record_ms, lag, first_posted, refusals);
  }
};

}  // namespace freshet::engine
