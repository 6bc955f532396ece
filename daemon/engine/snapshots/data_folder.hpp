#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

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

/// Throws system_error, with the cause in `errno`, unless it `succeeded`.
void require_io(bool succeeded, std::string_view action, const std::filesystem::path& path);

}  // namespace freshet::engine
