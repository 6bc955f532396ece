#pragma once

#include <filesystem>

#include "daemon/engine/input/arrival.hpp"

namespace freshet::engine {

/// Notes in a memory-mapped file which event is being learned, at the cost of two stores. If learning has
/// ended three times in a row at the same event, by a crash, a kill or an exception, that event is convicted.
class CrashGuard {
 public:
  explicit CrashGuard(const std::filesystem::path& path);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

  /// False if the arrival is the convict.
  bool enter(const Arrival& arrival) {
    if (has_convict() && note_->suspect_source == arrival.source->hash &&
        note_->suspect_offset == arrival.offset)
      return false;
    note_->offset = arrival.offset;
    note_->source = arrival.source->hash;
    return true;
  }
  void leave() { note_->source = 0; }

  [[nodiscard]] bool has_convict() const { return note_->strikes >= kStrikes; }
  void acquit() { note_->strikes = 0; }

 private:
  static constexpr std::uint64_t kStrikes = 3;

  struct Note {
    std::uint64_t source;  // 0 between events.
    std::int64_t offset;
    std::uint64_t suspect_source;
    std::int64_t suspect_offset;
    std::uint64_t strikes;
  };

  Note unmapped_{};  // On a full disk, learning goes on unguarded.
  volatile Note* note_ = &unmapped_;
};

}  // namespace freshet::engine
