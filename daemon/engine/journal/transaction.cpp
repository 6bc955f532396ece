#include "daemon/engine/journal/transaction.hpp"

#include <utility>

#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

constexpr std::int64_t kLongestBatchMs = 100;
constexpr std::size_t kEarlySendBytes = std::size_t{128} << 10;
constexpr std::size_t kLatencySampleEvery = 64;

}  // namespace

void write_journal(stream::Writer& writer, const stream::Partition& journal, const journal::Record& record) {
  const std::string bytes = journal::encode(record);
  writer.write(journal.topic, {{{journal.number, "", bytes}}});
}

Transaction::Transaction(ShardContext& context, stream::Writer& writer)
    : context_(context),
      writer_(writer),
      learner_(*context.state, {.predictions = true, .journal = true}),
      prediction_partitions_(context.log.partition_count(context.topics.predictions)),
      rejection_partitions_(context.log.partition_count(context.topics.rejected)),
      committed_counts_(context.state->progress.counts) {
  // Someone may have deleted one to clear it.
  if (prediction_partitions_ == 0)
    prediction_partitions_ =
        context.log.ensure_topic(context.topics.predictions, 0, stream::Retention::log_default);
  if (rejection_partitions_ == 0)
    rejection_partitions_ =
        context.log.ensure_topic(context.topics.rejected, 0, stream::Retention::log_default);
}

Learner& Transaction::learner() {
  if (!std::exchange(open_, true)) learner_.set_time(context_.options.clock());
  return learner_;
}

bool Transaction::overdue(std::int64_t now_ms) const {
  return open_ && std::abs(now_ms - learner_.time_ms()) >= kLongestBatchMs;
}

void Transaction::sample_latency(std::span<const Arrival> arrivals) {
  for (; unsampled_ < arrivals.size(); unsampled_ += kLatencySampleEvery) {
    if (arrivals[unsampled_].record_ms > 0) sampled_record_ms_.push_back(arrivals[unsampled_].record_ms);
  }
  unsampled_ -= arrivals.size();
}

void Transaction::send(const Outbox& outbox, const std::string& topic, int partitions) {
  if (outbox.size() == 0) return;
  outgoing_.clear();
  for (std::size_t i = 0; i < outbox.size(); ++i) {
    const auto [key, json] = outbox[i];
    outgoing_.push_back({stream::partition_of(key, partitions), key, json});
  }
  writer_.write(topic, outgoing_);
}

void Transaction::send_early() {
  if (learner_.predictions().bytes() < kEarlySendBytes) return;
  send(learner_.predictions(), context_.topics.predictions, prediction_partitions_);
  learner_.predictions().clear();
}

void Transaction::commit() {
  if (!open_) return;
  const Stopwatch stopwatch;
  ShardState& state = *context_.state;
  send(learner_.predictions(), context_.topics.predictions, prediction_partitions_);
  send(learner_.rejections(), context_.topics.rejected, rejection_partitions_);
  learner_.batches().progress(state.progress);
  Lineage lineage = state.lineage;
  for (const std::string_view body : learner_.batches().bodies()) {
    lineage.pass(learner_.time_ms(), body.size());
    write_journal(writer_, context_.journal, {journal::Type::batch, lineage.sequence, lineage.time_ms, body});
  }
  writer_.commit();
  learner_.clear();
  open_ = false;
  {
    const std::scoped_lock lock(context_.lock);
    state.lineage = lineage;
  }

  std::vector<double> latency_seconds;
  const std::int64_t now_ms = context_.options.clock();
  for (const std::int64_t record_ms : std::exchange(sampled_record_ms_, {})) {
    latency_seconds.push_back(static_cast<double>(std::max<std::int64_t>(now_ms - record_ms, 0)) / 1000);
  }
  if (context_.observer != nullptr) {
    context_.observer->committed(context_.spec->name, {committed_counts_, state.progress.counts,
                                                       stopwatch.seconds(), latency_seconds});
  }
  committed_counts_ = state.progress.counts;
  context_.update_status([&](ShardStatus& status) { status.inbox_done = state.progress.inbox_next; });
}

void Transaction::commit_anchor() {
  const std::int64_t journal_end = context_.log.extent(context_.journal).high;
  learner();
  commit();
  const std::scoped_lock lock(context_.lock);
  context_.state->lineage.anchor_offset = journal_end;
}

}  // namespace freshet::engine
