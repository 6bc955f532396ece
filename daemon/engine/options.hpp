#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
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

/// What all of an instance's shards share.
struct Options {
  std::string name = "freshet";
  std::filesystem::path data_dir;
  std::string url;  ///< Where other instances reach this one.
  /// Where to begin a topic that a model has never read. Unset means the start, but not for imported state.
  std::optional<ReadFrom> read_from;
  bool has_topics = true;    ///< False on the embedded log, where events are only posted.
  bool orders_only = false;  ///< For a command that runs the engine just to have an order carried out.
  std::int64_t session_timeout_ms = 6000;
  SnapshotPolicy snapshots;
  Clock clock = wall_clock_ms;
  /// How snapshots are written and topics trimmed: beside the learning, or, for a repeatable run, within it.
  std::launch background = std::launch::async;
};

/// The names of the topics that a model writes.
struct Topics {
  Topics(const std::string& name, const std::string& model) : group(name + "." + model) {}

  std::string group;
  std::string predictions = group + ".predictions";
  std::string rejected = group + ".rejected";
  std::string inbox = group + ".inbox";
  std::string journal = group + ".journal";
  std::string snapshots = group + ".snapshots";
  std::string manifests = group + ".manifests";
};

}  // namespace freshet::engine
