#include "daemon/engine/roles/shard.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/random_token.hpp"
#include "daemon/engine/snapshots/generations.hpp"

namespace freshet::engine {
namespace {

constexpr std::chrono::milliseconds kIdleWait{100};
constexpr std::chrono::milliseconds kCatchUpWait{5};
constexpr std::int64_t kFirstRetryMs = 50;
constexpr std::int64_t kLongestRetryMs = 5000;
/// This long without a failure, and the next is retried promptly again.
constexpr std::int64_t kCalmMs = 30'000;

}  // namespace

Shard::Shard(const Host& host, SpecPointer configured, int number, int count, bool replicate)
    : group_(host.group),
      observer_(host.observer),
      configured_(std::move(configured)),
      replicate_(replicate),
      storage_(host.log, host.options, {host.options.name, configured_->name, number, count},
               [this] {
                 if (stopping()) throw stream::LogError("stopped during the transfer of a snapshot");
                 status_.beat();
               }),
      status_(host.options, storage_.shard),
      memory_(host.memory),
      warmed_up_(!replicate) {}

void Shard::interrupt() {
  status_.close();
  wake();
}

std::chrono::milliseconds Shard::step() {
  status_.beat();
  if (storage_.options.clock() < retry_at_ms_) return std::chrono::milliseconds(kFirstRetryMs);
  try {
    return play_role();
  } catch (const stream::LogError& error) {
    fail(error.what(), !owner_ || owner_->clean());
  } catch (const TooLarge& shard) {
    decline(shard.bytes);
  } catch (const NewerState& newer) {
    fail(fmt::format(
             "a newer release has taken it over: {}. Its state is sound: run that release here too, or see "
             "'Going back' in docs/operating.md",
             newer.what()),
         false);
    status_.update([](ShardStatus& status) { status.unfit = ShardStatus::Unfit::too_new; });
    retry_at_ms_ += kCalmMs;
  } catch (const DamagedState& damage) {
    fail(fmt::format("its stored state is damaged: {}", damage.what()), false);
  } catch (const std::bad_alloc&) {
    fail("the process is out of memory", false);
  } catch (const std::exception& error) {
    fail(error.what(), false);
  }
  return {};
}

std::chrono::milliseconds Shard::play_role() {
  const Group::Mandate mandate = group_.mandate(id());
  if (mandate.current) owns_ = mandate.owns;
  if (writing_ && !owns_) {
    spdlog::info("{}: another instance takes over", id().label);
    stop();
  }
  if (owner_) {
    if (!mandate.current) {
      // The next owner may fence this one at any moment. With all committed, the state stays good for
      // following.
      owner_->commit();
      return kIdleWait;
    }
    const std::chrono::milliseconds pause = owner_->step(mandate, memory_.available_bytes());
    memory_.grow(state_->model->memory_bytes());
    return pause;
  }
  if (too_large_bytes_ > 0 && !may_fit_now()) return kIdleWait;
  if (held()) return follow(mandate);
  if (mandate.current && std::exchange(emptied_in_round_, mandate.round) != mandate.round) {
    let_go();
    status_.set_problem("");
  }
  return kIdleWait;
}

std::chrono::milliseconds Shard::follow(const Group::Mandate& mandate) {
  if (!follower_) follower_.emplace(storage_, state_, status_, memory_, wakeup_);
  const bool worked = follower_->step();
  // What made it fail as the owner may do so again, so only the owner may say that all is well.
  if (const std::string problem = follower_->problem();
      !problem.empty() || (follower_->caught_up() && !owns_))
    status_.set_problem(problem);
  if (!follower_->caught_up()) return worked ? std::chrono::milliseconds(0) : kCatchUpWait;
  warmed_up_ = true;
  if (owns_ && mandate.current && !writing_)
    mandate.round > spent_round_ ? claim() : group_.renew(mandate.round);
  // Shard 0 writes the first generation of all shards, and a parent that of its children.
  if (claim_ && follower_->saw_takeover() && (state_ || id().number == 0)) {
    take_over();
    return {};
  }
  return worked ? std::chrono::milliseconds(0) : kIdleWait;
}

/// Once the takeover record has been read back, all that earlier owners committed has been too.
void Shard::claim() {
  if (!state_ && id().number == 0) check_import(storage_);
  const Topics& topics = id().topics;
  // Someone may have deleted one to clear it.
  for (const std::string& topic : {topics.predictions, topics.rejected}) {
    if (storage_.log.partition_count(topic) == 0)
      storage_.log.ensure_topic(topic, 0, stream::Retention::log_default);
  }
  const Version version = state_ ? state_->spec->version() : Version{};
  needs_snapshot_ |= state_ && status().head->version != version;
  writing_ = true;
  claim_ = storage_.log.fence(fmt::format("{}.{}", topics.group, id().number),
                              {topics.predictions, topics.rejected, topics.journal, topics.manifests});
  const std::uint64_t token = random_token();
  write_journal(*claim_, id().journal(),
                {journal::Type::takeover, version, token, storage_.options.clock(), storage_.options.url});
  claim_->commit();
  follower_->await_takeover(token);
}

void Shard::take_over() {
  Owner::Takeover takeover{
      std::move(claim_), configured_, follower_->replay_seconds(),
      std::exchange(needs_snapshot_, false) || follower_->diverged() || (state_ && state_->migrated)};
  follower_.reset();
  owner_.emplace(storage_, state_, status_, wakeup_, observer_, std::move(takeover));
}

void Shard::drop_state() {
  status_.update([](ShardStatus& status) { status.ready = false; });
  state_.drop();
  memory_.release();
}

void Shard::let_go() {
  follower_.reset();
  drop_state();
  status_.update([](ShardStatus& status) {
    status.role = ShardStatus::Role::none;
    status.head.reset();
  });
  // Nothing here would remove it when users are erased. One from 'replay' has no generation, and is the
  // user's.
  if (const auto local = storage_.file.lineage(); local && local->generation > 0) storage_.file.remove();
}

void Shard::decline(std::uint64_t bytes) {
  stop();
  let_go();
  too_large_bytes_ = bytes;
  too_large_generation_.reset();
  warmed_up_ = true;
  status_.update([](ShardStatus& status) { status.unfit = ShardStatus::Unfit::too_large; });
  status_.set_problem(
      fmt::format("this instance cannot hold it: it takes {} MB or more, and there is room for {} MB. So it "
                  "neither owns nor follows it. Give it more memory, or lower models.{}.max_memory",
                  bytes / 1'000'000, memory_.available_bytes() / 1'000'000, id().model));
}

/// Others here may have left room, or the shard may have been rebuilt, rolled back or split.
bool Shard::may_fit_now() {
  const std::int64_t now_ms = storage_.options.clock();
  if (now_ms < next_fit_check_ms_) return false;
  next_fit_check_ms_ = now_ms + kLongestRetryMs;
  const Manifests manifests = storage_.snapshots.read_manifests(id().number);
  const std::uint64_t generation = manifests.empty() ? 0 : manifests.back().lineage.generation;
  if (std::exchange(too_large_generation_, generation).value_or(generation) == generation &&
      too_large_bytes_ > memory_.available_bytes())
    return false;
  too_large_bytes_ = 0;
  status_.update([](ShardStatus& status) { status.unfit = ShardStatus::Unfit::no; });
  return true;
}

void Shard::fail(const std::string& problem, bool state_is_sound) {
  owner_.reset();
  claim_.reset();
  follower_.reset();
  if (!state_is_sound) drop_state();
  status_.update([](ShardStatus& status) {
    if (status.role == ShardStatus::Role::owner) status.role = ShardStatus::Role::follower;
    ++status.recoveries;
  });
  if (too_large_bytes_ == 0) status_.set_problem(problem);
  warmed_up_ = true;
  if (std::exchange(writing_, false)) spent_round_ = group_.mandate(id()).round;
  const std::int64_t now_ms = storage_.options.clock();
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
    spent_round_ = group_.mandate(id()).round;
  }
  owner_.reset();
  claim_.reset();
  writing_ = false;
  status_.update([](ShardStatus& status) {
    if (status.role == ShardStatus::Role::owner) status.role = ShardStatus::Role::follower;
  });
}

void Shard::save() {
  const bool diverged = follower_ && follower_->diverged();
  follower_.reset();
  std::optional<ShardState> frozen = state_.freeze();
  if (!frozen || diverged) return;
  // Not the storage's own, whose transfers have been told to end.
  const SnapshotFile file(storage_.options.data_dir, id().model, id().number, [this] { status_.beat(); });
  if (const auto local = file.lineage(); local && local->journal_id != frozen->lineage.journal_id) return;
  try {
    file.save(std::move(*frozen));
  } catch (const std::system_error& error) {
    spdlog::warn("{}: the next start will replay the journal: {}", id().label, error.what());
  }
}

}  // namespace freshet::engine
