#pragma once

#include <utility>

#include "daemon/engine/roles/follower.hpp"
#include "daemon/engine/roles/owner.hpp"

namespace freshet::engine {

/// One shard of one model on this instance. It follows the journal, takes over when the group assigns it the
/// shard, and recovers from whatever goes wrong. One thread calls `step`, `stop` and `save`; any may call the
/// rest.
class Shard {
 public:
  /// With `replicate` false, it holds state only while the shard is assigned to it.
  Shard(stream::Log& log, const Options& options, SpecPointer spec, int shard, int shards, bool replicate,
        Observer* observer);

  /// Until it has a membership, which must outlive `stop`, it only follows.
  void set_membership(stream::Membership* membership);

  /// Does a few milliseconds of work. Returns how long to wait, at most, before the next.
  std::chrono::milliseconds step();
  /// Commits what is learned and gives the shard up.
  void stop();
  /// After `stop`: writes a local snapshot, for a quick restart.
  void save();

  /// Runs `read` between two events, unless the state is not whole.
  template <class Read>
  bool with_state(const Read& read) const {
    const std::scoped_lock lock(context_.lock);
    if (!context_.state || !context_.whole()) return false;
    read(std::as_const(*context_.state));
    return true;
  }

  [[nodiscard]] ShardContext& context() { return context_; }
  [[nodiscard]] const ShardContext& context() const { return context_; }
  /// It has caught up, or has found that it cannot: either way it is no use to wait before joining the group.
  [[nodiscard]] bool warmed_up() const { return warmed_up_; }
  /// It holds the state, or should.
  [[nodiscard]] bool held() const { return replicate_ || assigned_; }

 private:
  std::chrono::milliseconds play_role();
  std::chrono::milliseconds follow(const stream::Assignment& assignment);
  void claim();
  void let_go();
  void fail(const std::string& problem, bool state_is_sound);

  ShardContext context_;
  bool replicate_;
  std::atomic<stream::Membership*> membership_ = nullptr;
  std::atomic<bool> warmed_up_ = false;
  std::atomic<bool> assigned_ = false;
  std::optional<Follower> follower_;
  std::unique_ptr<stream::Writer> claim_;  // Until its takeover record has been read back.
  std::optional<Owner> owner_;
  bool writing_ = false;           // From the fencing of the last owner until the shard is given up.
  std::uint64_t spent_round_ = 0;  // A writer that failed may have been fenced, and needs a newer assignment.
  std::uint64_t emptied_in_round_ = 0;
  std::int64_t retry_at_ms_ = 0;
  std::int64_t retry_delay_ms_ = 0;
};

}  // namespace freshet::engine
