#include "daemon/engine/roles/shard.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/snapshots/generations.hpp"

namespace freshet::engine {
namespace {

constexpr std::chrono::milliseconds kIdleWait{100};
constexpr std::int64_t kFirstRetryMs = 50;
constexpr std::int64_t kLongestRetryMs = 5000;
/// This long without a failure, and the next is retried promptly again.
constexpr std::int64_t kCalmMs = 30'000;

}  // namespace

Shard::Shard(stream::Log& log, const Options& options, SpecPointer spec, int shard, int shards,
             bool replicate, Observer* observer)
    : context_(log, options, std::move(spec), shard, shards, observer),
      replicate_(replicate),
      warmed_up_(!replicate) {}

void Shard::set_membership(stream::Membership* membership) {
  membership_ = membership;
  context_.wakeup.notify();
}

std::chrono::milliseconds Shard::step() {
  if (context_.options.clock() < retry_at_ms_) return std::chrono::milliseconds(kFirstRetryMs);
  try {
    return play_role();
  } catch (const stream::LogError& error) {
    fail(error.what(), !owner_ || owner_->clean());
  } catch (const DamagedState& damage) {
    fail(fmt::format("its stored state is damaged: {}", damage.what()), false);
  } catch (const std::exception& error) {
    fail(error.what(), false);
  }
  return {};
}

std::chrono::milliseconds Shard::play_role() {
  const stream::Membership* membership = membership_;
  const stream::Assignment assignment =
      membership != nullptr ? membership->assignment() : stream::Assignment{};
  if (assignment.current) assigned_ = std::ranges::count(assignment.partitions, context_.journal) > 0;
  if (writing_ && !assigned_) {
    spdlog::info("{}: another instance takes over", context_.label);
    stop();
  }
  if (owner_) {
    if (assignment.current) return owner_->step();
    // The next owner may fence this one at any moment. With all committed, the state then stays good for
    // following.
    owner_->commit();
    return kIdleWait;
  }
  if (held()) return follow(assignment);
  if (assignment.current && std::exchange(emptied_in_round_, assignment.round) != assignment.round) let_go();
  return kIdleWait;
}

void Shard::let_go() {
  follower_.reset();
  context_.replace_state(nullptr);
  context_.update_status([](ShardStatus& status) { status = {}; });
  // Nothing here would remove it when users are erased. One from 'replay' has no generation, and is the
  // user's.
  if (const auto local = context_.file.lineage(); local && local->generation > 0) context_.file.remove();
}

std::chrono::milliseconds Shard::follow(const stream::Assignment& assignment) {
  if (!follower_) follower_.emplace(context_);
  const bool worked = follower_->step();
  if (!follower_->caught_up()) return std::chrono::milliseconds(worked ? 0 : 5);
  warmed_up_ = true;
  if (!assigned_) context_.set_problem("");
  if (assigned_ && assignment.current && !writing_) {
    if (assignment.round > spent_round_) {
      claim();
    } else {
      membership_.load()->renew(assignment.round);
    }
  }
  // Shard 0 writes the first generation of all shards, and a parent that of its children.
  if (claim_ && follower_->saw_takeover() && (context_.state || context_.shard == 0)) {
    const double replay_seconds = follower_->replay_seconds();
    follower_.reset();
    owner_.emplace(context_, std::move(claim_), replay_seconds);
    return {};
  }
  return worked ? std::chrono::milliseconds(0) : kIdleWait;
}

/// Once the takeover record has been read back, all that earlier owners committed has been too.
void Shard::claim() {
  if (!context_.state && context_.shard == 0) check_import(context_);
  writing_ = true;
  claim_ = context_.log.fence(fmt::format("{}.{}", context_.topics.group, context_.shard));
  const std::uint64_t token = random_token();
  write_journal(*claim_, context_.journal,
                {journal::Type::takeover, token, context_.options.clock(), context_.options.url});
  claim_->commit();
  follower_->await_takeover(token);
}

void Shard::fail(const std::string& problem, bool state_is_sound) {
  owner_.reset();
  claim_.reset();
  follower_.reset();
  if (!state_is_sound) context_.replace_state(nullptr);
  context_.update_status([](ShardStatus& status) {
    status.role = ShardStatus::Role::follower;
    ++status.recoveries;
  });
  if (!context_.stopping) context_.set_problem(problem);
  warmed_up_ = true;
  if (const stream::Membership* membership = membership_;
      std::exchange(writing_, false) && membership != nullptr) {
    spent_round_ = membership->assignment().round;
  }
  const std::int64_t now_ms = context_.options.clock();
  retry_delay_ms_ =
      now_ms > retry_at_ms_ + kCalmMs ? kFirstRetryMs : std::min(2 * retry_delay_ms_, kLongestRetryMs);
  retry_at_ms_ = now_ms + retry_delay_ms_;
}

void Shard::stop() {
  bool committed = false;
  try {
    if (owner_) owner_->commit();
    committed = true;
    if (owner_) owner_->hand_over();
  } catch (const stream::LogError& error) {
    // Being fenced by the next owner is no loss once all is committed.
    if (!committed) return fail(error.what(), false);
  }
  owner_.reset();
  claim_.reset();
  writing_ = false;
  context_.update_status([](ShardStatus& status) { status.role = ShardStatus::Role::follower; });
}

void Shard::save() {
  follower_.reset();
  if (!context_.state || !context_.whole()) return;
  if (const auto local = context_.file.lineage();
      local && local->journal_id != context_.state->lineage.journal_id)
    return;
  std::unique_lock lock(context_.lock);
  ShardState frozen = *context_.state;
  lock.unlock();
  try {
    context_.file.save(std::move(frozen));
  } catch (const std::system_error& error) {
    spdlog::warn("{}: the next start will replay the journal: {}", context_.label, error.what());
  }
}

}  // namespace freshet::engine
