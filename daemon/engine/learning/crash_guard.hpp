#pragma once

#include <filesystem>

#include "daemon/engine/input/arrival.hpp"

namespace freshet::engine {

/// Notes in a memory-mapped file which record is being learned, at the cost of two stores. One at which
/// learning has ended three times in a row, by a crash, a kill or an exception, is a poison record.
class CrashGuard {
 public:
  explicit CrashGuard(const std::filesystem::path& path);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

  /// False if the arrival is the poison record.
  bool enter(const Arrival& arrival) {
    if (knows_poison() && note_->crashed_source == arrival.source->hash &&
        note_->crashed_offset == arrival.offset)
      return false;
    note_->offset = arrival.offset;
    note_->source = arrival.source->hash;
    return true;
  }
  void leave() { note_->source = 0; }

  [[nodiscard]] bool knows_poison() const { return note_->crashes >= kCrashesOfPoison; }
  void reset() { note_->crashes = 0; }

 private:
  static constexpr std::uint64_t kCrashesOfPoison = 3;

  struct Note {
    std::uint64_t source;  // 0 between events.
    std::int64_t offset;
    std::uint64_t crashed_source;
    std::int64_t crashed_offset;
    std::uint64_t crashes;
  };

  Note unmapped_{};  // On a full disk, learning goes on unguarded.
  volatile Note* note_ = &unmapped_;
};

}  // namespace freshet::engine
