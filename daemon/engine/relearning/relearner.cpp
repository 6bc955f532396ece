#include "daemon/engine/relearning/relearner.hpp"

#include "daemon/engine/snapshots/generations.hpp"
#include "daemon/engine/spec/stored_settings.hpp"

namespace freshet::engine {
namespace {

/// Twice the live state's, so that it gains on one that is busy.
constexpr std::size_t kRelearnedBatch = 1024;
constexpr std::int64_t kEndOfTime = std::numeric_limits<std::int64_t>::max();

[[noreturn]] void refuse_loss(const std::string& what) {
  throw BadRequest(
      fmt::format("{}, and learning anew would lose them, so nothing has changed. To start over without "
                  "them, use 'freshet rebuild' "
                  "with --force, and then backfill with files that hold them",
                  what));
}

/// The first offset from `offset` on that the live state has not passed over.
std::int64_t skip_unread(const Cursors& cursors, std::uint64_t partition, std::int64_t offset) {
  for (bool moved = true; std::exchange(moved, false);) {
    for (const Unread& range : cursors.unread) {
      if (!range.holds(partition, offset)) continue;
      offset = range.to;
      moved = true;
    }
  }
  return offset;
}

/// An empty state whose cursors stand at the first events that the live one learned.
ShardState backfill_start(const Storage& storage, const ShardState& live) {
  const Progress& progress = live.progress;
  if (progress.first_posted < progress.relearning.inbox_from)
    refuse_loss("some events that were posted or backfilled earlier are no longer in the log");
  ShardState fresh = emptied(live, live.spec);
  Cursors& cursors = fresh.progress.cursors;
  cursors.inbox_next = progress.relearning.inbox_from;
  for (const std::string& topic :
       storage.options.has_topics ? live.spec->topics : std::vector<std::string>{}) {
    if (!cursors.topics.contains(topic)) continue;
    for (auto& [number, next] : cursors.topics[topic].next) {
      const std::int64_t first =
          skip_unread(cursors, partition_identity(cursors.topics[topic].id, {topic, number}), 0);
      const std::int64_t low = storage.log.extent({topic, number}).low;
      if (first < std::min(low, next))
        refuse_loss(
            fmt::format("retention has deleted events of {}/{} that the model has learned", topic, number));
      next = std::min(first, next);
    }
  }
  return fresh;
}

ShardState start_of(const Storage& storage, const ShardState& live) {
  const Relearning& work = live.progress.relearning;
  if (!work.is_rebuild()) return backfill_start(storage, live);
  return rebuilt(storage, live, load_settings(storage.shard.model, work.settings), ReadFrom::start,
                 work.inbox_from);
}

/// Posted events that were not learned may have been trimmed from the inbox at no loss.
std::uint64_t events_to_meet_again(const Progress& progress) {
  Counts counts = progress.counts;
  counts.rejected.erase("command");
  counts.skipped.erase("description");
  if (progress.relearning.inbox_from > 0) {
    counts.rejected.clear();
    for (const char* cause : {"duplicate", "erased"}) counts.skipped.erase(cause);
  }
  return counts.learned + total(counts.rejected) + total(counts.skipped);
}

bool has_reached(const Cursors& cursors, const Cursors& target) {
  for (const auto& [topic, theirs] : target.topics) {
    const auto ours = cursors.topics.find(topic);
    for (const auto& [number, next] : theirs.next) {
      const bool placed = ours != cursors.topics.end() && ours->second.next.contains(number);
      if ((placed ? ours->second.next.at(number) : 0) < next) return false;
    }
  }
  return cursors.inbox_next >= target.inbox_next;
}

}  // namespace

Relearner::Relearner(const Storage& storage, const GuardedState& live, stream::Wakeup& wakeup)
    : storage_(storage),
      live_(live),
      wakeup_(wakeup),
      state_(start_of(storage, live.freeze().value())),
      learner_(state_, {}),
      rebuilds_(live->progress.relearning.is_rebuild()),
      reached_(state_->progress.cursors) {
  const Relearning& work = live->progress.relearning;
  for (const Upload& upload : work.uploads) {
    if (!upload.accepted() || upload.first_offset < work.inbox_from) continue;
    histories_.emplace_back(storage.log, storage.shard.inbox(), wakeup, *state_->spec, upload);
    first_posted_ = std::min(first_posted_, upload.first_offset);
  }
  for (const auto& [topic, read] : live->progress.cursors.topics) {
    if (!rebuilds_ || !reached_.topics.contains(topic) || reached_.topics.at(topic).id != read.id) continue;
    for (const auto& [number, next] : read.next) {
      if (next > storage.log.extent({topic, number}).high) unshared_.insert({topic, number});
    }
  }
  begin_round();
}

/// For the topics that it reads itself. What the live state has not read is left for after the swap, to be
/// published.
Cursors Relearner::live_cursors() const {
  const Cursors& live = live_->progress.cursors;
  Cursors cursors = reached_;
  cursors.inbox_next = live.inbox_next;
  for (const auto& [topic, theirs] : live.topics) {
    if (std::ranges::count(state_->spec->topics, topic) == 0 || !storage_.options.has_topics) continue;
    TopicCursors& ours = cursors.topics[topic];
    if (ours.id.empty()) ours = {theirs.id, {}};
    for (const auto& [number, next] : theirs.next) {
      if (ours.id == theirs.id && !unshared_.contains({topic, number}))
        ours.next[number] = std::max(ours.next[number], next);
    }
  }
  return cursors;
}

void Relearner::begin_round() {
  target_ = live_cursors();
  live_events_before_round_ = live_events_;
  inputs_.emplace(storage_.log, storage_.options, storage_.shard, wakeup_,
                  Inputs::Plan{state_->spec, state_->lineage.shards, reached_});
}

void Relearner::end_round(std::int64_t now_ms) {
  constexpr std::uint64_t kShortRound = 50'000;
  constexpr std::int64_t kLongestPauseMs = 5000;
  reached_ = target_;
  caught_up_ = has_reached(reached_, live_cursors());
  if (caught_up_) return;
  closes_in_until_ms_ = live_events_ - live_events_before_round_ < kShortRound ? now_ms + kLongestPauseMs : 0;
  begin_round();
}

bool Relearner::step(std::int64_t now_ms) {
  if (state_->erasures.count() != live_->erasures.count()) {
    ShardState state = state_.freeze().value();
    keep_erasures(*live_, state);
    state_.replace(std::move(state));
  }
  learner_.set_time(now_ms);
  bool worked = waiting_.empty() && reads_on() && fetch(now_ms);
  if (waiting_.empty() && reads_on()) return worked;

  const std::int64_t through_ms = waiting_.empty() ? kEndOfTime : waiting_.front().merge_ms;
  const std::optional<std::int64_t> history_ms = teach_history(through_ms, worked);
  if (history_ms && !waiting_.empty() && *history_ms > through_ms) {
    learn_live(*history_ms);
    worked = true;
  } else if (history_ms == kEndOfTime) {
    end_round(now_ms);
    worked = true;
  }
  learner_.clear();
  return worked;
}

bool Relearner::reads_on() const {
  return !has_reached(reached_, target_) || (batch_.outlook != Batch::Outlook::drained &&
                                             !std::ranges::all_of(histories_, &HistoryReader::ended));
}

bool Relearner::fetch(std::int64_t now_ms) {
  batch_ = inputs_->next(kRelearnedBatch, now_ms);
  if (inputs_->halted() || (batch_.placed && batch_.placed->inbox_lost != 0))
    refuse_loss("some of the model's input was deleted before it could be read again");
  if (batch_.placed) reached_ = *batch_.placed;
  for (const auto& [source, next] : batch_.ends) cursor_of(reached_, *source) = next;
  const bool any = !batch_.arrivals.empty();
  std::erase_if(batch_.arrivals, [this](const Arrival& arrival) {
    return arrival.source->role == Source::Role::broadcast || arrival.is_history() ||
           (arrival.is_command && fate_of(arrival) != Fate::learned);
  });
  if (batch_.is_command()) {
    deferred_.push_back({batch_.arrivals.front().record_ms, std::string(batch_.arrivals.front().original)});
    batch_.arrivals.clear();
  }
  waiting_ = batch_.arrivals;
  return any || batch_.placed;
}

Relearner::Fate Relearner::fate_of(const Arrival& arrival) {
  const Source& source = *arrival.source;
  const std::int64_t end = source.role == Source::Role::inbox
                               ? target_.inbox_next
                               : target_.topics[source.partition.topic].next[source.partition.number];
  if (arrival.offset >= end) return Fate::beyond;
  const auto holds = [&](const Unread& range) { return range.holds(source.identity, arrival.offset); };
  return std::ranges::any_of(state_->progress.cursors.unread, holds) ? Fate::unread : Fate::learned;
}

std::optional<std::int64_t> Relearner::teach_history(std::int64_t through_ms, bool& worked) {
  HistoryReader* earliest = nullptr;
  std::int64_t earliest_ms = kEndOfTime;
  std::int64_t second_ms = kEndOfTime;
  for (HistoryReader& history : histories_) {
    const auto arrivals = history.next();
    if (history.ended()) continue;
    if (arrivals.empty()) return std::nullopt;
    std::int64_t ts_ms = arrivals.front().merge_ms;
    if (ts_ms < earliest_ms) {
      earliest = &history;
      std::swap(ts_ms, earliest_ms);
    }
    second_ms = std::min(second_ms, ts_ms);
  }
  if (earliest == nullptr || earliest_ms > through_ms) return earliest_ms;
  const auto arrivals = earliest->next();
  const auto end = std::find_if(arrivals.begin() + 1, arrivals.end(), [&](const Arrival& arrival) {
    return arrival.merge_ms > std::min(through_ms, second_ms - 1);
  });
  teach(*earliest, {arrivals.begin(), end});
  worked = true;
  return std::nullopt;
}

/// Files often run on into the time when the model was live, or are given again with others. No event may
/// count twice.
void Relearner::teach(HistoryReader& history, std::span<const Arrival> arrivals) {
  std::vector<Arrival> older;
  older.reserve(arrivals.size());
  for (const Arrival& arrival : arrivals) {
    const std::uint64_t key = hash_bytes(arrival.reading.key);
    const auto live = first_live_ms_.find(key);
    bool covered = live != first_live_ms_.end() && arrival.merge_ms > live->second;
    for (auto earlier = histories_.begin(); &*earlier != &history; ++earlier)
      covered =
          covered || (arrival.reading.ts_ms <= earlier->upload.newest_ms && earlier->keys.contains(key));
    if (covered) continue;
    older.push_back(arrival);
    if (&history != &histories_.back()) history.keys.insert(key);
  }
  const std::uint64_t before = state_->progress.counts.learned;
  learner_.learn(older);
  const std::uint64_t learned = state_->progress.counts.learned - before;
  history.upload.learned += learned;
  history.upload.rejected += older.size() - learned;
  history.upload.overlapping += arrivals.size() - older.size();
  history.pop(arrivals.size());
}

void Relearner::learn_live(std::int64_t before_ms) {
  carry_out_deferred(waiting_.front().record_ms - 1);
  const std::int64_t command_ms = deferred_.empty() ? kEndOfTime : deferred_.front().record_ms;
  const Fate fate = fate_of(waiting_.front());
  const auto end = std::find_if(waiting_.begin() + 1, waiting_.end(), [&](const Arrival& arrival) {
    return arrival.merge_ms >= before_ms || arrival.record_ms > command_ms || fate_of(arrival) != fate;
  });
  const std::span<const Arrival> run(waiting_.begin(), end);
  for (const Arrival& arrival : run) {
    if (arrival.merge_ms == kAtOnce) continue;
    if (fate == Fate::unread) {
      learner_.pass_over(event_of(arrival.reading, learner_.time_ms()));
    } else if (before_ms != kEndOfTime) {
      first_live_ms_.try_emplace(hash_bytes(arrival.reading.key), arrival.reading.ts_ms);
    }
  }
  if (fate == Fate::learned) {
    learner_.learn(run);
    live_events_ += run.size();
  }
  waiting_ = waiting_.subspan(run.size());
}

/// A series that was deleted must not come back. Erasures and the commands about the state itself are done
/// with.
void Relearner::carry_out_deferred(std::int64_t through_ms) {
  for (; !deferred_.empty() && deferred_.front().record_ms <= through_ms; deferred_.pop_front()) {
    try {
      const commands::Any command = commands::decode(deferred_.front().json);
      if (const auto* describe = std::get_if<commands::Describe>(&command)) learner_.command(describe->json);
    } catch (const BadRequest&) {
      continue;  // It was refused the first time too.
    }
  }
}

ShardState Relearner::finish(std::int64_t now_ms) {
  carry_out_deferred(kEndOfTime);
  const ShardState live = live_.freeze().value();
  std::uint64_t accounted = live_events_ + live.progress.events_before_split;
  for (const Upload& upload : live.progress.relearning.uploads) accounted += upload.learned + upload.rejected;
  const std::uint64_t expected = events_to_meet_again(live.progress);
  if (!rebuilds_ && accounted < expected) {
    refuse_loss(
        fmt::format("{} of the events that the model has read are not in its topics or its inbox: they were "
                    "imported, compacted away, or read from a topic that it no longer has",
                    expected - accounted));
  }
  ShardState state = state_.freeze().value();
  const Progress own = std::exchange(state.progress, live.progress);
  Progress& progress = state.progress;
  progress.counts = own.counts;
  progress.events_before_split = 0;
  progress.first_posted = std::min(own.first_posted, first_posted_);
  if (rebuilds_) {
    progress.cursors.topics = reached_.topics;
    progress.cursors.unread = own.cursors.unread;
    progress.cursors.inbox_lost = 0;
  }
  Relearning& work = progress.relearning;
  std::erase_if(work.uploads, [&](const Upload& upload) { return upload.first_offset < work.inbox_from; });
  for (const HistoryReader& history : histories_)
    *std::ranges::find(work.uploads, history.upload.id, &Upload::id) = history.upload;
  work.end("");

  state.lineage = live.lineage;
  if (!rebuilds_) state.reconfigure(live.spec);
  state.limit_memory(state.spec->max_memory_bytes.value_or(live.memory_limit()));
  keep_erasures(live, state);
  keep_descriptions(live, state);
  state.model->catch_up_with(*live.model, now_ms);
  return state;
}

}  // namespace freshet::engine
