#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
#include <limits>
#include <optional>
#include <string>

#include "daemon/engine/clock.hpp"

namespace freshet::engine {

enum class ReadFrom { start, end };

struct SnapshotPolicy {
  std::size_t keep = 3;
  std::int64_t interval_ms = 3'600'000;
  std::int64_t erase_within_ms = 86'400'000;
};

/// What this machine or container leaves for the models.
struct ModelMemory {
  std::uint64_t room_bytes = std::numeric_limits<std::int64_t>::max();  ///< For all that it holds.
  std::uint64_t share_bytes = room_bytes;  ///< The limit of a model that has no `max_memory`.
  std::uint64_t least_copy_bytes = std::uint64_t{32} << 20;  ///< What any shard may copy for a snapshot.
  /// The room if no instance has more. It leaves too little for full queues and requests at once.
  std::uint64_t last_resort_bytes = room_bytes;
};

/// What all of an instance's shards share.
struct Options {
  std::string name = "freshet";
  std::filesystem::path data_dir;
  std::string url;  ///< Where other instances reach this one.
  /// Where to begin a topic that a model has never read. Unset means the start, but not for imported state.
  std::optional<ReadFrom> read_from;
  bool has_topics = true;      ///< False on the embedded log, where events are only posted.
  bool change_topics = false;  ///< The user confirms that a model is to read other topics altogether.
  bool commands_only = false;  ///< The engine runs just to carry out a command, and reads no input topic.
  std::int64_t session_timeout_ms = 6000;
  SnapshotPolicy snapshots;
  ModelMemory memory;
  Clock clock = wall_clock_ms;
  /// How snapshots are written and topics trimmed: beside the learning, or, for a repeatable run, within it.
  std::launch background = std::launch::async;

  /// A shard that gets nowhere for this long shows as stopped. It outlasts any takeover.
  [[nodiscard]] std::int64_t stall_limit_ms() const { return 5 * session_timeout_ms; }
};

}  // namespace freshet::engine
