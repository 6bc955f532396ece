#pragma once

#include <filesystem>

#include "daemon/engine/learning/shard_state.hpp"

namespace freshet::engine {

/// Called for each piece of a long transfer, to show that it gets on. It may throw to end it.
using Pulse = std::function<void()>;

/// The local copy of a shard's newest snapshot. Any thread may use it, but only one may save at a time.
class SnapshotFile {
 public:
  SnapshotFile(const std::filesystem::path& folder, const std::string& model, int shard, Pulse pulse = [] {});

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool exists() const { return std::filesystem::exists(path_); }
  /// Nothing if the file is missing, or if its start is damaged or from a newer release.
  [[nodiscard]] std::optional<Lineage> lineage() const;
  /// Throws DamagedState or NewerState.
  [[nodiscard]] ShardState load() const;
  /// Replaces the file in one step, durably. Calls `on_piece` too. Throws system_error.
  void save(ShardState state, const Pulse& on_piece = [] {}) const;
  /// Passes on the file's bytes. Throws system_error.
  void copy_to(const ByteSink& sink) const;
  void remove() const;

 private:
  std::string model_;
  std::filesystem::path path_;
  std::filesystem::path unfinished_;
  Pulse pulse_;
};

}  // namespace freshet::engine
