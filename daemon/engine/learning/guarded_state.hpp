#pragma once

#include <utility>

#include "daemon/engine/clock.hpp"
#include "daemon/engine/errors.hpp"
#include "daemon/engine/learning/shard_state.hpp"
#include "stream/fair_lock.hpp"

namespace freshet::engine {

/// A shard's state, and the only lock on it. One thread, the shard's own, changes it, and only through a
/// Learner. That thread may look at it at any time; all others `read` or `freeze` it.
class GuardedState {
 public:
  enum class Outcome { done, not_ready, busy };

  GuardedState() = default;
  explicit GuardedState(ShardState state)
      : state_(std::make_unique<ShardState>(std::move(state))), ready_(true) {}

  /// Runs `look` between two events. False if the state is not ready.
  template <class Look>
  bool read(const Look& look) const {
    lock_.lock();
    return read_locked(look);
  }

  /// The same for a thread that must not wait: it gives up once one change has lasted `patience`.
  template <class Look>
  Outcome try_read(const Look& look,
                   std::chrono::milliseconds patience = std::chrono::milliseconds(2)) const {
    if (!lock_.try_lock_for(patience)) return Outcome::busy;
    return read_locked(look) ? Outcome::done : Outcome::not_ready;
  }

  /// A copy that shares its pages, and that any one thread may keep. Nothing if the state is not ready.
  [[nodiscard]] std::optional<ShardState> freeze() const {
    std::optional<ShardState> frozen;
    read([&](const ShardState& state) { frozen.emplace(state); });
    return frozen;
  }

  /// It is there, and has caught up with the journal.
  [[nodiscard]] bool ready() const { return ready_; }

  /// The rest is for the shard's own thread.
  explicit operator bool() const { return state_ != nullptr; }
  const ShardState& operator*() const {
    invariant(state_ != nullptr);
    return *state_;
  }
  const ShardState* operator->() const { return &**this; }

  void mark_ready() { ready_ = state_ != nullptr; }
  void replace(ShardState state) { exchange(std::make_unique<ShardState>(std::move(state))); }
  void drop() {
    ready_ = false;
    exchange(nullptr);
  }

 private:
  friend class Learner;

  /// The right to change the state, for as long as it lives.
  class Change {
   public:
    explicit Change(GuardedState& guarded) : lock_(guarded.lock_), state_(const_cast<ShardState&>(*guarded)) {
      take();
    }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change() { lock_.unlock(); }

    [[nodiscard]] ShardState& state() const { return state_; }

    /// Between two events: lets in the readers that wait, but not so often that they could stop the learning.
    void yield() {
      constexpr double kLeastHoldSeconds = 100e-6;
      if (!lock_.contended() || held_.seconds() < kLeastHoldSeconds) return;
      lock_.unlock();
      take();
    }

   private:
    void take() {
      lock_.lock();
      held_ = {};
    }

    stream::FairLock& lock_;
    ShardState& state_;
    Stopwatch held_;
  };

  Change change() { return Change(*this); }

  template <class Look>
  bool read_locked(const Look& look) const {
    const std::scoped_lock held(std::adopt_lock, lock_);
    if (!ready_ || !state_) return false;
    look(std::as_const(*state_));
    return true;
  }

  /// The old state is freed after the lock.
  void exchange(std::unique_ptr<ShardState> state) {
    const std::scoped_lock held(lock_);
    state_.swap(state);
  }

  mutable stream::FairLock lock_;
  std::unique_ptr<ShardState> state_;
  std::atomic<bool> ready_ = false;
};

}  // namespace freshet::engine
