#include "daemon/engine/learning/shard_state.hpp"

#include "daemon/engine/errors.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {

ShardState::ShardState(SpecPointer settings, Lineage origin, std::uint64_t default_limit)
    : lineage(origin), spec(std::move(settings)), model(spec->make_model()) {
  limit_memory(spec->max_memory_bytes.value_or(default_limit));
}

ShardState::ShardState(const ShardState& other)
    : lineage(other.lineage),
      spec(other.spec),
      progress(other.progress),
      erasures(other.erasures),
      event_ids(other.event_ids),
      model(other.model->clone()),
      migrated(other.migrated),
      memory_limit_(other.memory_limit_) {}

void ShardState::limit_memory(std::uint64_t bytes) {
  memory_limit_ = bytes;
  model->limit_memory(bytes / static_cast<std::uint64_t>(lineage.shards));
}

void ShardState::reconfigure(SpecPointer settings) {
  invariant(settings->kind == spec->kind);
  if (settings->block != spec->block) {
    auto changed = settings->make_model();
    share_state(*model, *changed);
    model = std::move(changed);
  }
  if (describes_differently(*spec, *settings)) progress.cursors.rewind(settings->description_topics);
  spec = std::move(settings);
  limit_memory(spec->max_memory_bytes.value_or(memory_limit_));
}

void ShardState::leave_inbox() {
  progress.cursors.inbox_id.clear();
  progress.cursors.inbox_next = 0;
  progress.commands_done = 0;
  progress.first_posted = Progress::kNothingPosted;
  progress.refusals.clear();
  progress.relearning = {};
  erasures.leave_inbox();
}

void ShardState::narrow(int shard, int shards) {
  invariant(shards % lineage.shards == 0 && shard % lineage.shards == lineage.shard);
  if (shard != lineage.shard) {
    // The shard that keeps the old number keeps the old totals, so that sums over shards stay true.
    progress.counts = {};
    const bool had_posts = progress.first_posted != Progress::kNothingPosted;
    leave_inbox();
    if (had_posts) progress.first_posted = Progress::kPostsGone;
    model->reset_report();
  }
  progress.events_before_split =
      progress.counts.learned + total(progress.counts.rejected) + total(progress.counts.skipped);
  lineage.shard = shard;
  lineage.shards = shards;
  for (auto& topic : progress.cursors.topics) {
    std::erase_if(topic.second.next, [&](const auto& cursor) { return cursor.first % shards != shard; });
  }
  if (shards > 1)
    forget_keys([&](std::string_view key) { return stream::partition_of(key, shards) != shard; });
  limit_memory(memory_limit_);
}

void ShardState::forget_keys(const std::function<bool(std::string_view)>& unwanted) {
  const IdTable keys = model->keys();
  keys.for_each([&](std::string_view key) {
    if (unwanted(key)) model->forget(key);
  });
}

}  // namespace freshet::engine
