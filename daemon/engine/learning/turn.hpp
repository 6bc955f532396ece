#pragma once

#include "daemon/engine/clock.hpp"
#include "stream/fair_lock.hpp"

namespace freshet::engine {

/// Holds a shard's lock for a long piece of work, but lets waiting queries in between events.
class Turn {
 public:
  explicit Turn(stream::FairLock& lock) : lock_(lock) { take(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { lock_.unlock(); }

  void share() {
    if (!lock_.contended() || held_.seconds() < kLeastSeconds) return;
    lock_.unlock();
    take();
  }

 private:
  /// So that a flood of queries cannot stop the learning either.
  static constexpr double kLeastSeconds = 100e-6;

  void take() {
    lock_.lock();
    held_ = {};
  }

  stream::FairLock& lock_;
  Stopwatch held_;
};

}  // namespace freshet::engine
