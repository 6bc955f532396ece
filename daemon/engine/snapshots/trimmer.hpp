#pragma once

#include "daemon/engine/learning/guarded_state.hpp"
#include "daemon/engine/snapshots/storage.hpp"

namespace freshet::engine {

template <class T>
bool is_running(const std::future<T>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

/// The inbox may be trimmed up to here at any moment, also by an earlier owner that has yet to notice its
/// end.
std::int64_t inbox_floor(const Manifests& manifests, const Progress& progress);

/// Drops from the log, beside the learning, what an owner's snapshots have made needless and what is left of
/// erased users. For the shard's thread.
class Trimmer {
 public:
  /// Where two partitions ended before the owner's last commit, so that nothing of a later owner lies below.
  struct Ends {
    std::int64_t saved_chunks = 0;
    std::int64_t manifests = 0;  ///< 0 unless that commit wrote the manifests.
  };

  Trimmer(const Storage& storage, const GuardedState& state);

  /// The state must be committed.
  void start(const Manifests& manifests, Ends ends);
  [[nodiscard]] bool running() const { return is_running(trimming_); }
  /// Waits for the work under way. Returns false if that failed.
  bool finish();

  /// A trim has failed, or may have been left undone by the last owner, and it is time to try again.
  [[nodiscard]] bool due(std::int64_t now_ms) const { return retry_at_ms_ && now_ms >= *retry_at_ms_; }
  /// The last failed for want of a right, so further snapshots would only pile up.
  [[nodiscard]] bool refused() const { return refused_; }

 private:
  void redact(const Erasures& erasures) const;

  const Storage& storage_;
  const GuardedState& state_;
  std::optional<std::int64_t> retry_at_ms_;
  std::int64_t retry_delay_ms_ = 0;
  std::int64_t manifests_floor_ = 0;
  bool refused_ = false;
  Index redacted_ = 0;
  Index redacting_ = 0;
  std::future<void> trimming_;
};

}  // namespace freshet::engine
