#pragma once

#include <cstdlib>
#include <filesystem>

namespace freshet::testing {

/// By default in memory, where syncing costs nothing.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent = "/dev/shm") {
    std::string name = parent / "freshet-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace freshet::testing
