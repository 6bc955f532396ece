#include "daemon/engine/snapshots/data_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

namespace freshet::engine {

namespace fs = std::filesystem;

void require_io(bool succeeded, std::string_view action, const fs::path& path) {
  if (succeeded) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

FolderInUse::FolderInUse(const fs::path& folder, std::string holder_url)
    : runtime_error(fmt::format(
          "the data folder {} is in use by another freshet{}; stop that, or choose another --data-dir",
          folder.string(), holder_url.empty() ? "" : " at " + holder_url)),
      url(std::move(holder_url)) {}

DataFolder::DataFolder(fs::path path) : path_(std::move(path)) {
  // It holds users' ids and histories.
  if (fs::create_directories(path_)) fs::permissions(path_, fs::perms::owner_all);
  const fs::path lock_path = path_ / "lock";
  lock_ = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  require_io(lock_ >= 0, "open", lock_path);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    close(lock_);
    std::string url;
    std::ifstream(lock_path) >> url;
    throw FolderInUse(path_, url);
  }
  announce("");
}

DataFolder::~DataFolder() { close(lock_); }

void DataFolder::announce(const std::string& url) const { std::ofstream(path_ / "lock") << url; }

}  // namespace freshet::engine
