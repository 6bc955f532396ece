#include "daemon/engine/snapshots/snapshotter.hpp"

#include <spdlog/spdlog.h>

namespace freshet::engine {
namespace {

constexpr double kLongReplaySeconds = 20;
constexpr std::uint64_t kLongJournalBytes = std::uint64_t{256} << 20;
constexpr std::size_t kLeastCopyBudget = std::size_t{32} << 20;
constexpr std::int64_t kSnapshotRetryMs = 10'000;
constexpr std::int64_t kTrimRetryMs = 600'000;  // It takes another snapshot, and may be for want of a right.

template <class T>
bool is_running(const std::future<T>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

bool is_automatic(const Manifest& manifest) { return manifest.saved == 0; }

}  // namespace

Snapshotter::Snapshotter(ShardContext& context, stream::Writer& writer, double replay_seconds)
    : context_(context), writer_(writer), work_seconds_(replay_seconds) {
  adopt(context.snapshots.read_catalog(context.shard));
}

void Snapshotter::adopt(Catalog catalog) {
  catalog_ = std::move(catalog);
  if (!catalog_.empty())
    context_.update_status(
        [&](ShardStatus& status) { status.snapshot_ms = catalog_.back().lineage.time_ms; });
}

bool Snapshotter::strained() const { return page_budget_ > 0 && allocated_page_bytes() > page_budget_; }

/// A tenth of the time is left for taking the snapshots that replace it.
bool Snapshotter::holds_overdue_erasure(const Manifest& manifest, std::int64_t now_ms) const {
  const Erasures& erasures = context_.state->erasures;
  return manifest.erasures < erasures.count() &&
         now_ms >= erasures.time_ms(manifest.erasures) + context_.options.snapshots.erase_within_ms / 10 * 9;
}

bool Snapshotter::due(std::int64_t now_ms) const {
  const auto newest = std::find_if(catalog_.rbegin(), catalog_.rend(), is_automatic);
  if (newest == catalog_.rend() || trim_failed_) return true;
  if (std::ranges::any_of(catalog_,
                          [&](const Manifest& manifest) { return holds_overdue_erasure(manifest, now_ms); }))
    return true;
  const Lineage& lineage = context_.state->lineage;
  if (lineage.sequence == newest->lineage.sequence) return false;
  return now_ms - newest->lineage.time_ms >= context_.options.snapshots.interval_ms ||
         lineage.journal_bytes - newest->lineage.journal_bytes >=
             std::max(kLongJournalBytes, newest->bytes / 2) ||
         work_seconds_ >= std::max(kLongReplaySeconds, 4 * last_write_seconds_);
}

void Snapshotter::tend(Transaction& transaction, std::int64_t now_ms) {
  if (is_running(writing_) || is_running(trimming_)) return;
  if (writing_.valid()) return conclude(transaction);
  if (trimming_.valid()) {
    trimming_.get();
    if (trim_failed_) retry_at_ms_ = now_ms + kTrimRetryMs;
  }
  if (!requested_.empty() || (now_ms >= retry_at_ms_ && due(now_ms))) start(transaction, now_ms);
}

void Snapshotter::settle(Transaction& transaction) {
  if (writing_.valid()) conclude(transaction);
  if (trimming_.valid()) trimming_.get();
}

void Snapshotter::start(Transaction& transaction, std::int64_t now_ms) {
  transaction.commit_anchor();
  const bool saved = !requested_.empty();
  const std::int64_t id =
      saved ? requested_.front() : std::max(now_ms, catalog_.empty() ? 0 : catalog_.back().id + 1);
  if (saved) requested_.pop_front();
  std::unique_lock lock(context_.lock);
  ShardState frozen = *context_.state;
  lock.unlock();
  if (!saved) work_seconds_ = 0;
  page_budget_ = allocated_page_bytes() + std::max(kLeastCopyBudget, frozen.model->memory_bytes() / 8);
  const Manifest manifest = manifest_of(frozen, id, saved);
  writing_ = std::async(context_.options.background, &Snapshotter::write, this, std::move(frozen), manifest);
}

/// By way of the disk, which frees the frozen pages much sooner than the network would.
Snapshotter::Written Snapshotter::write(ShardState state, const Manifest& manifest) {
  const Stopwatch stopwatch;
  context_.file.save(std::move(state));
  page_budget_ = 0;
  return {context_.snapshots.upload(manifest, [&](const ByteSink& sink) { context_.file.copy_to(sink); }),
          context_.log.extent({context_.topics.manifests, context_.shard}).high,
          context_.log.extent(context_.snapshots.chunks(context_.shard, true)).high, stopwatch.seconds()};
}

void Snapshotter::conclude(Transaction& transaction) {
  std::optional<Written> written;
  try {
    written = writing_.get();
  } catch (const std::runtime_error& error) {
    spdlog::error("{}: cannot take a snapshot, so the journal grows for now: {}", context_.label,
                  error.what());
    context_.update_status([](ShardStatus& status) { ++status.snapshot_failures; });
    retry_at_ms_ = context_.options.clock() + kSnapshotRetryMs;
    page_budget_ = 0;
    return;
  }
  Catalog catalog = catalog_;
  catalog.push_back(written->manifest);
  thin_out(catalog);
  transaction.commit();
  context_.snapshots.write_catalog(writer_, context_.shard, catalog);
  writer_.commit();
  adopt(std::move(catalog));
  last_write_seconds_ = written->seconds;
  spdlog::info("{}: took the snapshot {} of {:.1f} MB in {:.2f} s", context_.label, written->manifest.id,
               static_cast<double>(written->manifest.bytes) / 1e6, written->seconds);
  trim(*written);
}

void Snapshotter::thin_out(Catalog& catalog) const {
  const std::int64_t now_ms = context_.options.clock();
  const auto overdue = [&](const Manifest& manifest) { return holds_overdue_erasure(manifest, now_ms); };
  std::array<std::size_t, 2> newer{};  // Automatic and saved ones that are kept.
  for (auto manifest = catalog.end(); manifest != catalog.begin();) {
    --manifest;
    const bool needed = is_automatic(*manifest) && newer[0] < 2;  // One to fall back on.
    if (needed || (newer[manifest->saved] < context_.options.snapshots.keep && !overdue(*manifest))) {
      ++newer[manifest->saved];
    } else {
      manifest = catalog.erase(manifest);
    }
  }
}

void Snapshotter::trim(const Written& written) {
  const auto oldest = std::ranges::find_if(catalog_, is_automatic);
  const auto oldest_saved = std::ranges::find_if_not(catalog_, is_automatic);
  if (oldest == catalog_.end()) return;
  std::int64_t inbox_offset = context_.state->progress.inbox_next;
  for (const Manifest& manifest : catalog_) {
    if (is_automatic(manifest)) inbox_offset = std::min(inbox_offset, manifest.inbox_offset);
  }
  const int shard = context_.shard;
  std::vector<stream::Position> floors{
      {context_.journal, oldest->lineage.anchor_offset},
      {{context_.topics.inbox, shard}, inbox_offset},
      {context_.snapshots.chunks(shard, false), oldest->first_offset},
      {context_.snapshots.chunks(shard, true),
       oldest_saved == catalog_.end() ? written.saved_chunks_end : oldest_saved->first_offset},
      {{context_.topics.manifests, shard}, written.catalog_end}};
  trim_failed_ = false;
  trimming_ = std::async(context_.options.background, [this, floors = std::move(floors)] {
    try {
      for (const stream::Position& floor : floors) context_.log.trim(floor);
    } catch (const stream::LogError& error) {
      spdlog::error("{}: {}", context_.label, error.what());
      context_.update_status([](ShardStatus& status) { ++status.snapshot_failures; });
      trim_failed_ = true;
    }
  });
}

}  // namespace freshet::engine
