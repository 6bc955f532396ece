#pragma once

#include <atomic>
#include <cstdint>

namespace freshet::stream {

/// A mutex granted in order of arrival, so that a thread which takes it again and again starves no other.
class FairLock {
 public:
  void lock() {
    const std::uint32_t ticket = next_ticket_++;
    for (std::uint32_t serving = serving_; serving != ticket; serving = serving_) serving_.wait(serving);
  }

  void unlock() {
    ++serving_;
    serving_.notify_all();
  }

  /// For the holder: whether anyone waits.
  [[nodiscard]] bool contended() const {
    return next_ticket_.load(std::memory_order_relaxed) - serving_.load(std::memory_order_relaxed) > 1;
  }

 private:
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
};

}  // namespace freshet::stream
