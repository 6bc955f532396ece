#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

namespace freshet::stream {

/// A mutex granted in order of arrival, so that a thread which takes it again and again starves no other.
class FairLock {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    if (take_if_free()) return;
    const auto waiter = enqueue();
    waiter->signal.wait(guard, [&] { return waiter->granted; });
    dequeue(waiter);
  }

  /// Gives up once the holder has had the lock for `patience`. So a long hold delays only its first callers.
  bool try_lock_for(std::chrono::microseconds patience) {
    std::unique_lock guard(mutex_);
    if (take_if_free()) return true;
    const auto waiter = enqueue();
    while (!waiter->granted && Clock::now() < taken_at_ + patience)
      waiter->signal.wait_until(guard, taken_at_ + patience);
    const bool granted = waiter->granted;
    dequeue(waiter);
    return granted;
  }

  void unlock() {
    const std::scoped_lock guard(mutex_);
    held_ = !waiters_.empty();
    if (!held_) return;
    taken_at_ = Clock::now();
    waiters_.front().granted = true;
    waiters_.front().signal.notify_one();
  }

  /// For the holder: whether anyone waits.
  [[nodiscard]] bool contended() const { return contended_.load(std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Waiter {
    std::condition_variable signal;
    bool granted = false;
  };

  bool take_if_free() {
    if (held_) return false;
    taken_at_ = Clock::now();
    return held_ = true;
  }
  std::list<Waiter>::iterator enqueue() {
    contended_.store(true, std::memory_order_relaxed);
    return waiters_.emplace(waiters_.end());
  }
  void dequeue(std::list<Waiter>::iterator waiter) {
    waiters_.erase(waiter);
    contended_.store(!waiters_.empty(), std::memory_order_relaxed);
  }

  std::mutex mutex_;
  std::list<Waiter> waiters_;
  bool held_ = false;
  Clock::time_point taken_at_;
  std::atomic<bool> contended_ = false;
};

}  // namespace freshet::stream
