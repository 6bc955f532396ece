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

Transaction::Transaction(stream::Log& log, stream::Writer& writer, const ShardId& shard, GuardedState& state,
                         const Clock& clock, Observer* observer)
    : log_(log),
      writer_(writer),
      shard_(shard),
      state_(state),
      clock_(clock),
      observer_(observer),
      learner_(state, {.predictions = true, .journal = true, .rejection_bytes = writer.record_limit()}),
      prediction_partitions_(log.partition_count(shard.topics.predictions)),
      rejection_partitions_(log.partition_count(shard.topics.rejected)),
      committed_counts_(state->progress.counts),
      inbox_done_(state->progress.cursors.inbox_next) {
  if (prediction_partitions_ == 0 || rejection_partitions_ == 0)
    throw stream::LogError(
        fmt::format("{} or {} was deleted", shard.topics.predictions, shard.topics.rejected));
}

Learner& Transaction::learner(std::int64_t now_ms) {
  if (!std::exchange(open_, true)) learner_.set_time(now_ms);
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
  send(learner_.predictions(), shard_.topics.predictions, prediction_partitions_);
  learner_.predictions().clear();
  sent_early_ = true;
}

void Transaction::commit() {
  if (!open_) return;
  const Stopwatch stopwatch;
  const Progress& progress = state_->progress;
  invariant(progress.counts.learned >= committed_counts_.learned);
  send(learner_.predictions(), shard_.topics.predictions, prediction_partitions_);
  send(learner_.rejections(), shard_.topics.rejected, rejection_partitions_);
  learner_.batches().progress(progress);
  Lineage lineage = state_->lineage;
  for (const std::string_view body : learner_.batches().bodies()) {
    lineage.pass(learner_.time_ms(), body.size());
    write_journal(writer_, shard_.journal(),
                  {journal::Type::batch, state_->spec->version(), lineage.sequence, lineage.time_ms, body});
  }
  writer_.commit();
  learner_.clear();
  learner_.set_lineage(lineage);
  open_ = sent_early_ = false;
  inbox_done_ = progress.cursors.inbox_next;

  std::vector<double> latency_seconds;
  const std::int64_t now_ms = clock_();
  for (const std::int64_t record_ms : std::exchange(sampled_record_ms_, {})) {
    latency_seconds.push_back(static_cast<double>(std::max<std::int64_t>(now_ms - record_ms, 0)) / 1000);
  }
  if (observer_ != nullptr)
    observer_->committed(shard_.model,
                         {committed_counts_, progress.counts, stopwatch.seconds(), latency_seconds});
  committed_counts_ = progress.counts;
}

void Transaction::commit_anchor() {
  const std::int64_t journal_end = log_.extent(shard_.journal()).high;
  learner();
  commit();
  Lineage lineage = state_->lineage;
  lineage.anchor_offset = journal_end;
  learner_.set_lineage(lineage);
}

}  // namespace freshet::engine
