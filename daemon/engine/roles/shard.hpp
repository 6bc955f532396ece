#pragma once

#include "daemon/engine/roles/follower.hpp"
#include "daemon/engine/roles/owner.hpp"

namespace freshet::engine {

/// One shard of one model on this instance. It follows the journal, takes over when the group gives it the
/// shard, and recovers from whatever goes wrong. One thread calls `step`, `stop` and `save`; any may call the
/// rest.
class Shard {
 public:
  /// What an instance's shards share. It must outlive them.
  struct Host {
    stream::Log& log;
    const Options& options;
    Group& group;
    MemoryPool& memory;
    Observer* observer = nullptr;
  };

  /// With `replicate` false, it holds state only while the shard is its own.
  Shard(const Host& host, SpecPointer configured, int number, int count, bool replicate);

  /// Does a few milliseconds of work. Returns how long to wait, at most, before the next.
  std::chrono::milliseconds step();
  /// Commits what is learned and gives the shard up.
  void stop();
  /// After `stop`: writes a local snapshot, for a quick restart.
  void save();

  void wait(std::chrono::milliseconds at_most) { wakeup_.wait(at_most); }
  void wake() { wakeup_.notify(); }
  /// Ends long transfers and all waiting, so that its thread can stop.
  void interrupt();
  [[nodiscard]] bool stopping() const { return status_.closed(); }

  [[nodiscard]] const ShardId& id() const { return storage_.shard; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] const GuardedState& state() const { return state_; }
  [[nodiscard]] ShardStatus status() const { return status_.get(); }
  [[nodiscard]] const StatusBoard& status_board() const { return status_; }
  /// It has caught up, or has found that it cannot: either way it is no use to wait before joining the group.
  [[nodiscard]] bool warmed_up() const { return warmed_up_; }
  /// It holds the state, or should. Otherwise queries go to the owner.
  [[nodiscard]] bool held() const { return owns_ || (replicate_ && too_large_bytes_ == 0); }

 private:
  std::chrono::milliseconds play_role();
  std::chrono::milliseconds follow(const Group::Mandate& mandate);
  void claim();
  void take_over();
  void let_go();
  void drop_state();
  void fail(const std::string& problem, bool state_is_sound);
  void decline(std::uint64_t bytes);
  bool may_fit_now();

  Group& group_;
  Observer* observer_;
  const SpecPointer configured_;  // This instance's settings. Those in force are the state's.
  const bool replicate_;
  const Storage storage_;
  StatusBoard status_;
  GuardedState state_;
  Reservation memory_;
  stream::Wakeup wakeup_;

  std::atomic<bool> warmed_up_;
  std::atomic<bool> owns_ = false;
  std::atomic<std::uint64_t> too_large_bytes_ = 0;  // The size at which it found no room here, or 0.
  std::optional<std::uint64_t> too_large_generation_;
  std::int64_t next_fit_check_ms_ = 0;
  std::optional<Follower> follower_;
  std::unique_ptr<stream::Writer> claim_;  // Until its takeover record has been read back.
  std::optional<Owner> owner_;
  bool needs_snapshot_ = false;
  bool writing_ = false;           // From the fencing of the last owner until the shard is given up.
  std::uint64_t spent_round_ = 0;  // A writer that failed may have been fenced, and needs a newer round.
  std::uint64_t emptied_in_round_ = 0;
  std::int64_t retry_at_ms_ = 0;
  std::int64_t retry_delay_ms_ = 0;
};

}  // namespace freshet::engine
