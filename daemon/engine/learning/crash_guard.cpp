#include "daemon/engine/learning/crash_guard.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace freshet::engine {

CrashGuard::CrashGuard(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  if (posix_fallocate(file, 0, sizeof(Note)) == 0) {
    void* mapped = mmap(nullptr, sizeof(Note), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped != MAP_FAILED) note_ = static_cast<Note*>(mapped);
  }
  close(file);
  if (note_->source == 0) return;
  const bool again = note_->source == note_->crashed_source && note_->offset == note_->crashed_offset;
  note_->crashes = again ? note_->crashes + 1 : 1;
  note_->crashed_source = note_->source;
  note_->crashed_offset = note_->offset;
  leave();
}

CrashGuard::~CrashGuard() {
  if (note_ != &unmapped_) munmap(const_cast<Note*>(note_), sizeof(Note));
}

}  // namespace freshet::engine
