#include "daemon/engine/roles/owner.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/engine/journal/erasure_log.hpp"
#include "daemon/engine/roles/memory.hpp"
#include "daemon/engine/snapshots/generations.hpp"

namespace freshet::engine {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kLongestBatch = 512;
/// While a snapshot throttles learning: each event may copy a few pages, and the writer frees about 1 MB a
/// millisecond.
constexpr std::size_t kThrottledBatch = 16;
constexpr milliseconds kThrottledPause{3};
/// A poison record comes again within moments, unless another instance has got past it.
constexpr std::int64_t kPoisonMs = 10'000;
constexpr std::int64_t kReportProgressMs = 1000;
constexpr milliseconds kAwaitRecords{5};
constexpr milliseconds kAwaitNews{100};

}  // namespace

Owner::Owner(const Storage& storage, GuardedState& state, StatusBoard& status, stream::Wakeup& wakeup,
             Observer* observer, Takeover takeover)
    : storage_(storage),
      options_(storage.options),
      shard_(storage.shard),
      state_(state),
      status_(status),
      wakeup_(wakeup),
      observer_(observer),
      configured_(std::move(takeover.configured)),
      writer_(std::move(takeover.writer)),
      guard_(std::filesystem::path(storage.file.path()).replace_extension("guard")),
      snapshotter_(storage, state, *writer_, takeover.replay_seconds),
      started_ms_(options_.clock()) {
  if (takeover.needs_snapshot) snapshotter_.supersede();
  state_ ? attach() : begin({first_generation(storage, configured_)});
  spdlog::info("{}: learning, with {} events learned so far", shard_.label, state_->progress.counts.learned);
}

void Owner::begin(std::vector<ShardState> states) {
  Manifests manifests = snapshotter_.manifests();
  begin_generation(storage_, *writer_, states, manifests);
  snapshotter_.adopt(std::move(manifests));
  transaction_.reset();
  state_.replace(std::move(states.front()));
  attach();
}

void Owner::attach() {
  inputs_.reset();
  relearner_.reset();
  transaction_.emplace(storage_.log, *writer_, shard_, state_, options_.clock, observer_);
  fitted_round_ = 0;
  state_.mark_ready();
  report();
}

milliseconds Owner::step(const Group::Mandate& mandate, std::uint64_t room_bytes) {
  const bool throttled = snapshotter_.throttled();
  if (throttled) std::this_thread::sleep_for(kThrottledPause);
  const std::int64_t now_ms = options_.clock();
  if (guard_.knows_poison() && now_ms > started_ms_ + kPoisonMs) guard_.reset();
  if (std::exchange(fitted_round_, mandate.round) != mandate.round) {
    fit_memory_limit(mandate);
    digests_.renew();
  }
  const bool relearned = relearn(now_ms, room_bytes);
  if (!inputs_) {
    // Before a split the inbox is drained, since it may hold events for the new shards.
    inputs_.emplace(storage_.log, options_, shard_, wakeup_,
                    Inputs::Plan{state_->spec, state_->lineage.shards, state_->progress.cursors,
                                 !options_.commands_only && !must_split()});
  }
  const std::size_t limit = guard_.knows_poison() ? 1 : throttled ? kThrottledBatch : kLongestBatch;
  Batch batch;
  batch.outlook = Batch::Outlook::pause;
  if (!relearner_ || !relearner_->closes_in(now_ms)) batch = inputs_->next(limit, now_ms);
  take(batch);
  const bool drained = batch.outlook == Batch::Outlook::drained;
  const bool worked = !batch.arrivals.empty() || batch.placed || (drained && idle(now_ms));
  if (!snapshotter_.superseded()) digests_.tend(*transaction_, *state_->model, now_ms);
  if ((!worked && batch.outlook != Batch::Outlook::more) || transaction_->overdue(options_.clock())) commit();
  proven_ |= drained && !worked;
  snapshotter_.tend(*transaction_, now_ms);
  report();
  return worked || relearned ? milliseconds(0) : drained && !relearner_ ? kAwaitNews : kAwaitRecords;
}

void Owner::take(const Batch& batch) {
  lag_ = batch.lag;
  if (!batch.arrivals.empty()) {
    has_input_ = true;
    digests_.renew();
  }
  if (batch.is_command()) return execute(batch);
  if (batch.placed && batch.placed->broadcasts.contains(shard_.topics.erasures)) {
    const auto known = state_->progress.cursors.broadcasts.find(shard_.topics.erasures);
    if (known == state_->progress.cursors.broadcasts.end() ||
        known->second.id != batch.placed->broadcasts.at(shard_.topics.erasures).id)
      pass_on_erasures(storage_.log, shard_.topics, state_->erasures);
  }
  if (batch.moves_cursors()) transaction_->learner().pass(batch);
  if (!batch.arrivals.empty()) learn(batch.arrivals);
}

void Owner::learn(std::span<const Arrival> arrivals) {
  const Stopwatch stopwatch;
  const bool poisoned = transaction_->learner().learn(arrivals, &guard_);
  snapshotter_.add_work(stopwatch.seconds());
  transaction_->sample_latency(arrivals);
  transaction_->send_early();
  if (!poisoned) return;
  spdlog::error("{}: rejected {}{}, at which learning stopped three times", shard_.label,
                arrivals.front().source->prefix, arrivals.front().offset);
  commit();
  guard_.reset();
}

bool Owner::idle(std::int64_t now_ms) {
  if (must_split() && state_->progress.relearning.pending == 0) {
    snapshotter_.settle(*transaction_);
    commit();
    if (state_->progress.counts.learned > 0)
      spdlog::info("{}: splitting {} shards into {}", shard_.label, state_->lineage.shards, shard_.count);
    begin(split(state_.freeze().value(), shard_.count));
    return true;
  }
  const std::int64_t through_ms = inputs_->complete_ms(now_ms);
  if (!state_->model->due(through_ms) || !inputs_->silent(now_ms)) return false;
  transaction_->learner(now_ms).advance(through_ms);
  transaction_->send_early();
  digests_.renew();
  return true;
}

void Owner::fit_memory_limit(const Group::Mandate& mandate) {
  const std::uint64_t before = state_->memory_limit();
  // The new settings wait behind posted events, for which there may be no room under the old limit.
  if (mandate.settings_agreed && configured_->max_memory_bytes.value_or(before) < before)
    return transaction_->learner().limit_memory(*configured_->max_memory_bytes);
  if (state_->spec->max_memory_bytes || options_.commands_only) return;
  const std::uint64_t size =
      state_->model->memory_bytes() * static_cast<std::uint64_t>(state_->lineage.shards);
  const std::uint64_t limit = default_memory_limit(before, size, mandate.memory_shares);
  if (limit == before) return;
  transaction_->learner().limit_memory(limit);
  spdlog::log(
      limit == size ? spdlog::level::warn : spdlog::level::info,
      "{}: the model holds {} MB, and on these machines may now take {} MB, not {}; models.{}.max_memory "
      "would set that",
      shard_.label, size / 1'000'000, limit / 1'000'000, before / 1'000'000, shard_.model);
}

void Owner::report() {
  if (const std::string notice = has_noticed_ ? "" : state_->model->notice(); !notice.empty()) {
    spdlog::warn("{}: {}", shard_.label, notice);
    has_noticed_ = true;
  }
  const std::uint64_t failures = snapshotter_.take_failures();
  status_.update([&](ShardStatus& status) {
    status.role = ShardStatus::Role::owner;
    status.ready = true;
    status.head = {state_->spec, state_->spec->version()};
    status.generation = state_->lineage.generation;
    status.lag = lag_;
    status.inbox_done = transaction_->inbox_done();
    status.saving = state_->progress.wanted_snapshot != 0;
    status.snapshot_failures += failures;
    if (!snapshotter_.manifests().empty())
      status.snapshot_ms = snapshotter_.manifests().back().lineage.time_ms;
    if (inputs_) status.missing_topics = inputs_->missing_topics();
  });
  // A problem is shown once `resume` would be read after it, and a failure until it is known not to recur.
  if (inputs_ && (inputs_->problem().empty() ? proven_ : clean())) status_.set_problem(inputs_->problem());
}

void Owner::commit() {
  transaction_->commit();
  proven_ |= std::exchange(has_input_, false);
  const std::int64_t now_ms = options_.clock();
  const std::uint64_t sequence = state_->lineage.sequence;
  if (now_ms < next_report_ms_ || sequence == reported_sequence_ || !inputs_) return;
  if (const auto positions = inputs_->topic_positions(); !positions.empty())
    storage_.log.report_progress(shard_.topics.group, positions);
  next_report_ms_ = now_ms + kReportProgressMs;
  reported_sequence_ = sequence;
}

void Owner::hand_over() {
  transaction_->commit_anchor();
  next_report_ms_ = 0;
  commit();
}

}  // namespace freshet::engine
