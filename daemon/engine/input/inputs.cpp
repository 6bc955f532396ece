#include "daemon/engine/input/inputs.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/errors.hpp"

namespace freshet::engine {
namespace {

constexpr std::int64_t kReopenMs = 1000;
constexpr std::int64_t kLookUpMs = 5000;
constexpr std::int64_t kLookUpMissingMs = 500;
/// Records fetched this soon after a look-up are from the topics that it saw, and not from new ones.
constexpr std::int64_t kMetadataHoldsMs = stream::kPauseAfterLossMs * 4 / 5;

}  // namespace

Inputs::Inputs(stream::Log& log, const Options& options, const ShardId& shard, stream::Wakeup& wakeup,
               Plan plan)
    : log_(log),
      options_(options),
      shard_(shard),
      wakeup_(wakeup),
      plan_(std::move(plan)),
      placement_(log, options, shard, *plan_.spec, plan_.shards),
      inbox_decoder_(make_inbox_decoder(*plan_.spec)),
      description_decoder_(plan_.spec->description_topics.empty() ? nullptr
                                                                  : make_description_decoder(*plan_.spec)) {}

Batch Inputs::next(std::size_t limit, std::int64_t now_ms) {
  Batch batch;
  try {
    if (!reader_ && now_ms >= next_open_ms_) {
      place(batch);
      open();
      flowed_ms_ = now_ms;
    }
    if (reader_ && !batch.placed) refill(now_ms);
    if (reader_ && !batch.placed) merger_->merge(batch, limit, now_ms);
  } catch (const stream::LogError& error) {
    fail(error, now_ms);
  }
  for (PartitionQueue& queue : queues_) {
    queue.conclude(batch);
    batch.lag += queue.lag();
  }
  watch_for_stall(batch, now_ms);
  return batch;
}

void Inputs::place(Batch& batch) {
  looked_up_ms_ = options_.clock();
  metadata_ = placement_.look_up();
  Cursors placed = plan_.cursors;
  const bool new_inbox = placement_.place_own(metadata_, placed);
  try {
    placement_.place_topics(metadata_, options_.read_from.value_or(ReadFrom::start), placed);
    problem_.clear();
    halted_ = false;
  } catch (const Halt& halt) {
    halted_ = true;
    problem_ = halt.what();
  }
  if (placed == plan_.cursors) return;
  batch.placed = plan_.cursors = std::move(placed);
  batch.new_inbox = new_inbox;
}

void Inputs::open() {
  const Cursors& cursors = plan_.cursors;
  queues_.emplace_back(Source(Source::Role::inbox, shard_.inbox(), cursors.inbox_id), cursors.inbox_next,
                       *inbox_decoder_);
  const auto add_queues = [&](Source::Role role, const std::string& topic, const TopicCursors& read,
                              RecordDecoder& decoder) {
    for (const auto& [number, next] : read.next)
      queues_.emplace_back(Source(role, {topic, number}, read.id), next, decoder);
  };
  std::vector<std::string> missing;
  for (const auto& [topic, read] : cursors.broadcasts) {
    if (!metadata_.contains(topic)) continue;
    if (metadata_[topic].partitions == 0) missing.push_back(topic);
    add_queues(Source::Role::broadcast, topic, read,
               topic == shard_.topics.erasures ? *inbox_decoder_ : *description_decoder_);
  }
  // A topic that the settings no longer name keeps its cursors, or naming it again would learn it twice.
  for (const std::string& topic : placement_.input_topics()) {
    if (!plan_.with_topics || !problem_.empty()) break;
    if (metadata_[topic].partitions == 0) missing.push_back(topic);
    add_queues(Source::Role::events, topic, cursors.topics.at(topic), *plan_.topic_decoder);
  }
  if (!missing.empty() && missing != missing_topics_)
    spdlog::info("{}: waiting for the topic {}, which does not exist yet", shard_.label,
                 fmt::join(missing, ", "));
  missing_topics_ = std::move(missing);

  std::vector<stream::Position> positions;
  positions.reserve(queues_.size());
  for (const PartitionQueue& queue : queues_)
    positions.push_back({queue.source().partition, queue.next_offset()});
  reader_ = log_.read(positions, wakeup_);
  merger_.emplace(log_, queues_);
}

void Inputs::close(std::int64_t reopen_at_ms) {
  for (const PartitionQueue& queue : queues_)
    cursor_of(plan_.cursors, queue.source()) = queue.reported_offset();
  merger_.reset();
  queues_.clear();
  reader_.reset();
  next_open_ms_ = reopen_at_ms;
}

void Inputs::fail(const stream::LogError& error, std::int64_t now_ms) {
  problem_ = error.what();
  close(now_ms + kReopenMs);
}

void Inputs::refill(std::int64_t now_ms) {
  std::size_t fetched = 0;
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    PartitionQueue& queue = queues_[index];
    if (queue.wants_records()) {
      stream::Fetch fetch = reader_->fetch(index);
      if (fetch.lost) return close(now_ms + kReopenMs / 10);
      fetched += fetch.records.size();
      queue.receive(std::move(fetch), now_ms);
    }
    queue.decode(now_ms, plan_.spec->max_future_ms);
  }
  merger_->count_fetched(fetched, now_ms);

  now_ms = options_.clock();
  const std::int64_t every_ms = fetched > 0               ? kMetadataHoldsMs
                                : missing_topics_.empty() ? kLookUpMs
                                                          : kLookUpMissingMs;
  if (std::abs(now_ms - looked_up_ms_) < every_ms) return;
  looked_up_ms_ = now_ms;
  if ((!problem_.empty() && fetched == 0) || placement_.look_up() != metadata_) close(now_ms);
}

void Inputs::watch_for_stall(const Batch& batch, std::int64_t now_ms) {
  const PartitionQueue* awaited = merger_ && batch.arrivals.empty() ? merger_->awaited() : nullptr;
  stall_.clear();
  if (awaited == nullptr) {
    flowed_ms_ = now_ms;
  } else if (now_ms - flowed_ms_ >= options_.stall_limit_ms()) {
    const stream::Partition& partition = awaited->source().partition;
    stall_ = fmt::format("has stopped at offset {} of {}/{}, waiting for {}", awaited->next_offset(),
                         partition.topic, partition.number,
                         awaited->awaited().empty() ? "its broker" : awaited->awaited());
  }
}

std::int64_t Inputs::complete_ms(std::int64_t now_ms) const {
  for (const PartitionQueue& queue : queues_)
    now_ms = std::min(now_ms, queue.hidden_since_ms().value_or(now_ms));
  return now_ms;
}

bool Inputs::silent(std::int64_t now_ms) try {
  return merger_ && plan_.with_topics && problem_.empty() && merger_->confirm_drained(now_ms);
} catch (const stream::LogError& error) {
  fail(error, now_ms);
  return false;
}

std::vector<stream::Position> Inputs::topic_positions() const {
  std::vector<stream::Position> positions;
  for (const PartitionQueue& queue : queues_) {
    if (queue.source().role == Source::Role::events)
      positions.push_back({queue.source().partition, queue.next_offset()});
  }
  return positions;
}

}  // namespace freshet::engine
