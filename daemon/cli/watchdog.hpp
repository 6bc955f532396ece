#pragma once

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <thread>

namespace freshet::cli {

/// Ends the process if it outlives a time without progress, so that nothing can keep a daemon from exiting.
class Watchdog {
 public:
  /// `silent_ms` says for how long the work has not got on, and is called on another thread.
  explicit Watchdog(std::function<std::int64_t()> silent_ms = [] { return kPatienceMs; })
      : thread_([silent_ms = std::move(silent_ms)](const std::stop_token& stop) { watch(stop, silent_ms); }) {
  }

 private:
  /// Longer than any call to a broker takes to give up, and shorter than Kubernetes waits.
  static constexpr std::int64_t kPatienceMs = 20'000;

  static void watch(const std::stop_token& stop, const std::function<std::int64_t()>& silent_ms) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    for (std::int64_t silent = 0; silent < kPatienceMs; silent = silent_ms()) {
      never.wait_for(lock, stop, std::chrono::milliseconds(kPatienceMs - silent), [] { return false; });
      if (stop.stop_requested()) return;
    }
    spdlog::error("stopping has made no progress for {} s, so it ends here; all that was committed is safe",
                  kPatienceMs / 1000);
    std::_Exit(1);
  }

  std::jthread thread_;
};

}  // namespace freshet::cli
