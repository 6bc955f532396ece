#include "daemon/engine/snapshots/snapshot_file.hpp"

#include <unistd.h>

#include <cstdio>

#include "daemon/engine/snapshots/data_folder.hpp"
#include "daemon/engine/snapshots/snapshot_format.hpp"

namespace freshet::engine {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const std::filesystem::path& path, const char* mode) {
  return {std::fopen(path.c_str(), mode), &std::fclose};
}

ByteSource source_of_file(const File& file, Pulse pulse) {
  return [&file, pulse = std::move(pulse)](std::span<char> room) {
    pulse();
    return file && std::fread(room.data(), 1, room.size(), file.get()) == room.size();
  };
}

}  // namespace

SnapshotFile::SnapshotFile(const std::filesystem::path& folder, const std::string& model, int shard,
                           Pulse pulse)
    : model_(model),
      path_(folder / fmt::format("{}.{}.snapshot", model, shard)),
      unfinished_(path_.string() + ".part"),
      pulse_(std::move(pulse)) {}

std::optional<Lineage> SnapshotFile::lineage() const {
  try {
    return read_snapshot_lineage(source_of_file(open_file(path_, "rbe"), [] {}));
  } catch (const DamagedState&) {
    return std::nullopt;
  } catch (const NewerState&) {
    return std::nullopt;
  }
}

ShardState SnapshotFile::load() const {
  return read_snapshot(model_, source_of_file(open_file(path_, "rbe"), pulse_));
}

void SnapshotFile::save(ShardState state, const Pulse& on_piece) const {
  try {
    const File file = open_file(unfinished_, "wbe");
    require_io(file != nullptr, "create", unfinished_);
    write_snapshot(std::move(state), [&](std::string_view bytes) {
      pulse_();
      on_piece();
      require_io(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size(), "write",
                 unfinished_);
    });
    require_io(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, "write", unfinished_);
  } catch (const std::runtime_error&) {
    unlink(unfinished_.c_str());  // A full disk needs the room back.
    throw;
  }
  std::filesystem::rename(unfinished_, path_);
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

}  // namespace freshet::engine
