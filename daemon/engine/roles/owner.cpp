#include "daemon/engine/roles/owner.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/engine/snapshots/generations.hpp"

namespace freshet::engine {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kLongestRun = 512;
/// While a snapshot strains memory: each event may copy a few pages, and the writer frees about 1 MB a
/// millisecond.
constexpr std::size_t kStrainedRun = 16;
constexpr milliseconds kStrainedPause{3};
/// A convicted event comes again within moments, unless another instance has got past it.
constexpr std::int64_t kConvictionMs = 10'000;
constexpr std::int64_t kReportProgressMs = 1000;

}  // namespace

Owner::Owner(ShardContext& context, std::unique_ptr<stream::Writer> writer, double replay_seconds)
    : context_(context),
      writer_(std::move(writer)),
      guard_(std::filesystem::path(context.file.path()).replace_extension("guard")),
      snapshotter_(context, *writer_, replay_seconds),
      started_ms_(context.options.clock()) {
  if (context_.state) {
    attach();
  } else {
    std::vector<ShardState> first;
    first.push_back(first_generation(context_));
    begin(std::move(first));
  }
  spdlog::info("{}: learning, with {} events learned so far", context_.label,
               context_.state->progress.counts.learned);
}

void Owner::begin(std::vector<ShardState> states) {
  Catalog catalog = begin_generation(context_, *writer_, snapshotter_.catalog(), std::move(states));
  snapshotter_.adopt(std::move(catalog));
  attach();
}

void Owner::attach() {
  inputs_.reset();
  transaction_.emplace(context_, *writer_);
  reopen_inputs();
  context_.update_status([&](ShardStatus& status) {
    status.role = ShardStatus::Role::owner;
    status.whole = true;
    status.inbox_done = context_.state->progress.inbox_next;
  });
}

/// Before a split the inbox is drained, since it may hold events for the new shards.
void Owner::reopen_inputs() {
  inputs_.emplace(context_, !context_.options.orders_only && !must_split());
  inputs_outdated_ = false;
}

milliseconds Owner::step() {
  const std::int64_t now_ms = context_.options.clock();
  if (guard_.has_convict() && now_ms > started_ms_ + kConvictionMs) guard_.acquit();
  if (inputs_outdated_) reopen_inputs();
  const bool strained = snapshotter_.strained();
  if (strained) std::this_thread::sleep_for(kStrainedPause);
  const Inputs::Run run = inputs_->next(guard_.has_convict() ? 1
                                        : strained           ? kStrainedRun
                                                             : kLongestRun,
                                        now_ms);
  if (run.moved || !run.arrivals.empty()) transaction_->learner();
  report_lag();
  if (!run.arrivals.empty()) run.arrivals.front().is_order ? obey(run.arrivals.front()) : learn(run.arrivals);
  const bool worked = !run.arrivals.empty() || (run.caught_up && idle(now_ms));
  if ((run.caught_up && !worked) || transaction_->overdue(context_.options.clock())) commit();
  snapshotter_.tend(*transaction_, now_ms);
  return milliseconds(worked ? 0 : run.caught_up ? 100 : 5);
}

void Owner::learn(std::span<const Arrival> arrivals) {
  const Stopwatch stopwatch;
  bool convicted = false;
  {
    Turn turn(context_.lock);
    Learner& learner = transaction_->learner();
    learner.offer(arrivals, [&](const Arrival& arrival) {
      turn.share();
      if (guard_.enter(arrival)) return true;
      convicted = true;
      learner.reject(arrival, "crash", "learning stopped three times in a row at this event");
      spdlog::error("{}: rejected {}{}, at which learning stopped three times", context_.label,
                    arrival.source->prefix, arrival.offset);
      return false;
    });
    guard_.leave();
  }
  snapshotter_.add_work(stopwatch.seconds());
  transaction_->sample_latency(arrivals);
  transaction_->send_early();
  if (convicted) {
    commit();
    guard_.acquit();
  }
}

bool Owner::idle(std::int64_t now_ms) {
  if (must_split()) {
    commit();
    snapshotter_.settle(*transaction_);
    if (context_.state->progress.counts.learned > 0) {
      spdlog::info("{}: splitting {} shards into {}", context_.label, context_.state->lineage.shards,
                   context_.shards);
    }
    begin(split(context_));
    return true;
  }
  // The batch's time is the model's clock, and an open batch may be older than now.
  const std::int64_t batch_ms = transaction_->open() ? transaction_->learner().time_ms() : now_ms;
  if (!inputs_->listening() || !context_.state->model->due(batch_ms)) return false;
  {
    const std::scoped_lock lock(context_.lock);
    transaction_->learner().advance();
  }
  transaction_->send_early();
  return true;
}

void Owner::report_lag() {
  const std::int64_t lag = inputs_->lag();
  context_.update_status([lag](ShardStatus& status) { status.lag = lag; });
  if (transaction_->open()) {
    const std::scoped_lock lock(context_.lock);
    context_.state->progress.lag = lag;
  }
}

void Owner::commit() {
  transaction_->commit();
  const std::int64_t now_ms = context_.options.clock();
  const std::uint64_t sequence = context_.state->lineage.sequence;
  if (now_ms < next_report_ms_ || sequence == reported_sequence_ || inputs_outdated_) return;
  if (const auto positions = inputs_->topic_positions(); !positions.empty()) {
    context_.log.report_progress(context_.topics.group, positions);
  }
  next_report_ms_ = now_ms + kReportProgressMs;
  reported_sequence_ = sequence;
}

void Owner::hand_over() {
  transaction_->commit_anchor();
  next_report_ms_ = 0;
  commit();
}

}  // namespace freshet::engine
