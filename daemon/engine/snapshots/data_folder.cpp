#include "daemon/engine/snapshots/data_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <random>

namespace freshet::engine {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void require_io(bool succeeded, std::string_view action, const fs::path& path) {
  if (succeeded) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

File open_file(const fs::path& path, const char* mode) {
  return {std::fopen(path.c_str(), mode), &std::fclose};
}

ByteSource source_of_file(const File& file) {
  return [&file](std::span<char> room) {
    return file && std::fread(room.data(), 1, room.size(), file.get()) == room.size();
  };
}

}  // namespace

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

SnapshotFile::SnapshotFile(const fs::path& folder, const std::string& model, int shard)
    : model_(model),
      path_(folder / fmt::format("{}.{}.snapshot", model, shard)),
      unfinished_(path_.string() + ".part") {}

std::optional<Lineage> SnapshotFile::lineage() const {
  try {
    return read_snapshot_lineage(source_of_file(open_file(path_, "rbe")));
  } catch (const DamagedState&) {
    return std::nullopt;
  }
}

ShardState SnapshotFile::load() const {
  return read_snapshot(model_, source_of_file(open_file(path_, "rbe")));
}

void SnapshotFile::save(ShardState state) const {
  try {
    const File file = open_file(unfinished_, "wbe");
    require_io(file != nullptr, "create", unfinished_);
    write_snapshot(std::move(state), [&](std::string_view bytes) {
      require_io(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size(), "write",
                 unfinished_);
    });
    require_io(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, "write", unfinished_);
  } catch (const std::system_error&) {
    unlink(unfinished_.c_str());  // A full disk needs the room back.
    throw;
  }
  fs::rename(unfinished_, path_);
  const File folder = open_file(path_.parent_path(), "re");
  require_io(folder && fsync(fileno(folder.get())) == 0, "sync", path_.parent_path());
}

void SnapshotFile::copy_to(const ByteSink& sink) const {
  const File file = open_file(path_, "rbe");
  require_io(file != nullptr, "open", path_);
  std::string piece(kPageBytes, '\0');
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(piece.data(), 1, piece.size(), file.get());
    require_io(std::ferror(file.get()) == 0, "read", path_);
    sink({piece.data(), size});
  }
}

void SnapshotFile::remove() const {
  unlink(path_.c_str());
  unlink(unfinished_.c_str());
}

std::uint64_t random_token() {
  std::random_device device;
  // Within the integers that any JSON reader keeps exact.
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t{1} << 53)(device);
}

}  // namespace freshet::engine
