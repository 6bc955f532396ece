#pragma once

#include <fmt/format.h>

#include <array>
#include <memory_resource>

#include "daemon/engine/journal/inbox.hpp"
#include "online_models/core/hash.hpp"
#include "stream/input/reading.hpp"
#include "stream/log.hpp"

namespace freshet::engine {

/// Tells a partition from all others, those of an earlier topic of its name too.
inline std::uint64_t partition_identity(std::string_view topic_id, const stream::Partition& partition) {
  return hash_bytes(fmt::format("{}/{}/{}", topic_id, partition.topic, partition.number));
}

/// A partition or a file.
struct Source {
  enum class Role {
    events,     ///< Of a file, or of a topic whose partitions are shared out among the shards.
    inbox,      ///< The shard's own posted events and commands.
    broadcast,  ///< Commands that every shard reads.
  };

  Source() = default;
  Source(Role its_role, stream::Partition which, std::string_view topic_id)
      : role(its_role),
        partition(std::move(which)),
        prefix(fmt::format("{}/{}/", partition.topic, partition.number)),
        hash(hash_bytes(prefix)),
        identity(partition_identity(topic_id, partition)) {}

  Role role = Role::events;
  stream::Partition partition;
  std::string prefix;      ///< Of its events' ids, escaped for JSON.
  std::uint64_t hash = 0;  ///< Of the prefix.
  std::uint64_t identity = 0;
};

/// The `merge_ms` of what need not wait its turn, and must hold nothing up: all but plausible events.
constexpr std::int64_t kAtOnce = std::numeric_limits<std::int64_t>::min();

/// A decoded record, or one of its several events, on its way to the model.
struct Arrival {
  stream::Reading reading;
  const Source* source = nullptr;
  std::int64_t offset = 0;
  std::int64_t record_ms = stream::kNoTimestamp;
  std::int64_t merge_ms = 0;  ///< Its place among the arrivals of other partitions.
  std::string_view original;
  std::uint32_t part = 0;   ///< Its place among its record's events.
  bool is_command = false;  ///< Then `original` is the command, and `reading` is unused.

  /// A part of an upload, which only a backfill reads.
  [[nodiscard]] bool is_history() const {
    return source->role == Source::Role::inbox && inbox::upload_of(original) &&
           reading.verdict == stream::Reading::Verdict::skipped;
  }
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
    arrival.reading.extras = keep(reading.extras);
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
  std::span<Arrival> arrivals() { return arrivals_; }

  void reserve(std::size_t arrivals) { arrivals_.reserve(arrivals); }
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
