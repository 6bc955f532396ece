#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace freshet::stream {

/// Lets one thread sleep until another has news for it. News that comes first is not missed.
class Wakeup {
 public:
  void notify() {
    const std::scoped_lock lock(mutex_);
    notified_ = true;
    changed_.notify_one();
  }

  void wait(std::chrono::milliseconds at_most) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, at_most, [this] { return notified_; });
    notified_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool notified_ = false;
};

}  // namespace freshet::stream
