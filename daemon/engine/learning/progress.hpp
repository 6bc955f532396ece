#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "daemon/engine/learning/relearning.hpp"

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
struct TopicCursors {
  std::string id;
  std::map<int, std::int64_t> next;  ///< By partition.

  bool operator==(const TopicCursors&) const = default;
  void transfer(Archive& archive) { archive(id, next); }
};

/// Records behind a cursor that were never learned, or were rolled back. A backfill leaves them out too.
struct Unread {
  std::uint64_t partition;  ///< Its `partition_identity`.
  std::int64_t from;
  std::int64_t to;

  [[nodiscard]] bool holds(std::uint64_t identity, std::int64_t offset) const {
    return identity == partition && offset >= from && offset < to;
  }
  bool operator==(const Unread&) const = default;
  FRESHET_LAYOUT(Unread, 0, 981331, partition, from, to)
};

/// How far a shard has read each of its inputs.
struct Cursors {
  std::map<std::string, TopicCursors> topics;      ///< Their partitions are shared out among the shards.
  std::map<std::string, TopicCursors> broadcasts;  ///< Every shard reads all of these.
  std::string inbox_id;                            ///< Empty until the inbox has been looked at.
  std::int64_t inbox_next = 0;
  std::uint8_t inbox_lost = 0;  ///< 1 from the loss of posted records until the user says to go on.
  std::vector<Unread> unread;

  void note_unread(std::uint64_t partition, std::int64_t from, std::int64_t to) {
    if (from < to) unread.push_back({partition, from, to});
  }
  bool operator==(const Cursors&) const = default;
  /// These broadcasts are then read from their start again.
  void rewind(const std::vector<std::string>& broadcast_topics) {
    for (const std::string& topic : broadcast_topics) broadcasts.erase(topic);
  }
  void transfer(Archive& archive) { archive(topics, broadcasts, inbox_id, inbox_next, inbox_lost, unread); }
};

/// The part of a shard's state that is journaled whole with each commit.
struct Progress {
  static constexpr std::int64_t kNothingPosted = std::numeric_limits<std::int64_t>::max();
  static constexpr std::int64_t kPostsGone = -1;

  Counts counts;
  Cursors cursors;
  /// Commands below this inbox offset have been carried out, and are passed over if the inbox is read again.
  std::int64_t commands_done = 0;
  std::int64_t lag = 0;
  /// The inbox offset of the first event that the model learned, which a rebuild would need.
  std::int64_t first_posted = kNothingPosted;
  /// Why the latest commands that could not be carried out were refused, by inbox offset.
  std::map<std::int64_t, std::string> refusals;
  std::int64_t wanted_snapshot = 0;       ///< The id of one that a user asked for and has yet to get, or 0.
  std::uint64_t events_before_split = 0;  ///< Those may now belong to other shards.
  Relearning relearning;

  void transfer(Archive& archive) {
    archive.section("progress", 2);
    archive(counts, cursors, commands_done, lag, first_posted, refusals, wanted_snapshot, events_before_split,
            relearning);
  }
};

}  // namespace freshet::engine
