#pragma once

#include <filesystem>
#include <optional>

#include "daemon/engine/learning/shard_state.hpp"

namespace freshet::engine {

/// Another process holds the data folder.
struct FolderInUse : std::runtime_error {
  FolderInUse(const std::filesystem::path& folder, std::string holder_url);
  std::string url;  ///< Where that process answers. Empty if it is not a daemon.
};

/// The data folder, created if need be and held by this process alone. Throws FolderInUse or system_error.
class DataFolder {
 public:
  explicit DataFolder(std::filesystem::path path);
  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path embedded_log() const { return path_ / "log.sqlite"; }
  /// Lets commands that find the folder in use talk to its daemon.
  void announce(const std::string& url) const;

 private:
  std::filesystem::path path_;
  int lock_;
};

/// The local copy of a shard's newest snapshot.
class SnapshotFile {
 public:
  SnapshotFile(const std::filesystem::path& folder, const std::string& model, int shard);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Nothing if the file is missing or its start is damaged.
  [[nodiscard]] std::optional<Lineage> lineage() const;
  /// Throws DamagedState.
  [[nodiscard]] ShardState load() const;
  /// Replaces the file in one step, durably. Throws system_error.
  void save(ShardState state) const;
  /// Passes on the file's bytes. Throws system_error.
  void copy_to(const ByteSink& sink) const;
  void remove() const;

 private:
  std::string model_;
  std::filesystem::path path_;
  std::filesystem::path unfinished_;
};

/// A random number above 0, different in every process.
std::uint64_t random_token();

}  // namespace freshet::engine
