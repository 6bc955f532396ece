#include "daemon/engine/snapshots/trimmer.hpp"

#include <spdlog/spdlog.h>

namespace freshet::engine {

std::int64_t inbox_floor(const Manifests& manifests, const Progress& progress) {
  std::int64_t floor = std::min(progress.cursors.inbox_next, progress.relearning.needs_inbox_from());
  for (const Manifest& manifest : manifests) {
    if (manifest.saved == 0) floor = std::min(floor, manifest.inbox_offset);
  }
  return floor;
}

Trimmer::Trimmer(const Storage& storage, const GuardedState& state) : storage_(storage), state_(state) {
  if (state && state->erasures.count() > 0) retry_at_ms_ = 0;
}

void Trimmer::start(const Manifests& manifests, Ends ends) {
  invariant(!trimming_.valid());
  retry_at_ms_.reset();
  manifests_floor_ = std::max(manifests_floor_, ends.manifests);
  const auto oldest = std::ranges::find(manifests, 0U, &Manifest::saved);
  const auto oldest_saved = std::ranges::find(manifests, 1U, &Manifest::saved);
  if (oldest == manifests.end()) return;
  const ShardId& shard = storage_.shard;
  std::vector<stream::Position> floors{
      {shard.journal(), oldest->lineage.anchor_offset},
      {shard.inbox(), inbox_floor(manifests, state_->progress)},
      {storage_.snapshots.chunks(shard.number, false), oldest->first_offset},
      {storage_.snapshots.chunks(shard.number, true),
       oldest_saved == manifests.end() ? ends.saved_chunks : oldest_saved->first_offset},
      {shard.manifests(), manifests_floor_}};
  redacting_ = state_->erasures.count();
  std::optional<Erasures> erasures;
  if (redacting_ > redacted_) erasures = state_.freeze().value().erasures;
  trimming_ = std::async(storage_.options.background,
                         [this, floors = std::move(floors), erasures = std::move(erasures)] {
                           if (erasures) redact(*erasures);
                           for (const stream::Position& floor : floors) storage_.log.trim(floor);
                         });
}

void Trimmer::redact(const Erasures& erasures) const {
  const auto unwanted = [&](const stream::Record& record) {
    // A record that was rejected before its key was read may name anyone.
    if (record.key.empty()) return record.timestamp_ms <= erasures.latest_ms();
    const Erasures::Cover* cover = erasures.find(hash_bytes(record.key));
    return cover != nullptr && record.timestamp_ms <= cover->applied_ms;
  };
  for (const std::string& topic : {storage_.shard.topics.predictions, storage_.shard.topics.rejected})
    storage_.log.redact(topic, unwanted);
}

bool Trimmer::finish() {
  constexpr std::int64_t kFirstRetryMs = 1000;
  constexpr std::int64_t kLongestRetryMs = 300'000;
  if (!trimming_.valid()) return true;
  try {
    trimming_.get();
  } catch (const stream::LogError& error) {
    refused_ = dynamic_cast<const stream::LogRefusal*>(&error) != nullptr;
    spdlog::error("{}: {}. Until it can, the state topics grow, and keep the ids of erased users",
                  storage_.shard.label, error.what());
    retry_delay_ms_ = std::clamp(2 * retry_delay_ms_, kFirstRetryMs, kLongestRetryMs);
    retry_at_ms_ = storage_.options.clock() + retry_delay_ms_;
    return false;
  }
  redacted_ = redacting_;
  refused_ = false;
  retry_delay_ms_ = 0;
  return true;
}

}  // namespace freshet::engine
