#include "daemon/engine/snapshots/snapshotter.hpp"

#include <spdlog/spdlog.h>

namespace freshet::engine {
namespace {

constexpr double kLongReplaySeconds = 20;
constexpr std::uint64_t kLongJournalBytes = std::uint64_t{256} << 20;
constexpr std::int64_t kSnapshotRetryMs = 10'000;

bool is_automatic(const Manifest& manifest) { return manifest.saved == 0; }

}  // namespace

Snapshotter::Snapshotter(const Storage& storage, const GuardedState& state, stream::Writer& writer,
                         double replay_seconds)
    : storage_(storage),
      state_(state),
      writer_(writer),
      manifests_(storage.snapshots.read_manifests(storage.shard.number)),
      trimmer_(storage, state),
      work_seconds_(replay_seconds) {}

void Snapshotter::adopt(Manifests manifests) {
  manifests_ = std::move(manifests);
  superseded_ = false;
}

bool Snapshotter::throttled() const { return page_balance_of_this_thread() > page_budget_; }

/// A tenth of the time is left for taking the snapshots that replace it.
bool Snapshotter::holds_overdue_erasure(const Manifest& manifest, std::int64_t now_ms) const {
  const Erasures& erasures = state_->erasures;
  return manifest.erasures < erasures.count() &&
         now_ms >= erasures.time_ms(manifest.erasures) + storage_.options.snapshots.erase_within_ms / 10 * 9;
}

bool Snapshotter::due(std::int64_t now_ms) const {
  const auto newest = std::find_if(manifests_.rbegin(), manifests_.rend(), is_automatic);
  if (newest == manifests_.rend() || superseded_) return true;
  if (std::ranges::any_of(manifests_,
                          [&](const Manifest& manifest) { return holds_overdue_erasure(manifest, now_ms); }))
    return true;
  const Lineage& lineage = state_->lineage;
  if (lineage.sequence == newest->lineage.sequence) return false;
  return (now_ms - newest->lineage.time_ms >= storage_.options.snapshots.interval_ms &&
          !trimmer_.refused()) ||
         lineage.journal_bytes - newest->lineage.journal_bytes >=
             std::max(kLongJournalBytes, newest->bytes / 2) ||
         work_seconds_ >= std::max(kLongReplaySeconds, 4 * last_write_seconds_);
}

std::int64_t Snapshotter::saved_chunks_end() const {
  return storage_.log.extent(storage_.snapshots.chunks(storage_.shard.number, true)).high;
}

void Snapshotter::tend(Transaction& transaction, std::int64_t now_ms) {
  if (is_running(writing_) || trimmer_.running()) return;
  finish_trim();
  if (writing_.valid()) return conclude(transaction);
  if (state_->progress.wanted_snapshot != 0 || (now_ms >= retry_at_ms_ && due(now_ms)))
    return start(transaction, now_ms);
  if (!trimmer_.due(now_ms)) return;
  const Trimmer::Ends ends{.saved_chunks = saved_chunks_end()};
  transaction.commit_anchor();  // One that has been fenced must trim nothing.
  trimmer_.start(manifests_, ends);
}

void Snapshotter::settle(Transaction& transaction) {
  finish_trim();
  while (writing_.valid() || state_->progress.wanted_snapshot != 0) {
    if (!writing_.valid()) start(transaction, storage_.options.clock());
    conclude(transaction);
    finish_trim();
  }
}

void Snapshotter::start(Transaction& transaction, std::int64_t now_ms) {
  constexpr std::uint64_t kShareToCopy = 8;
  transaction.commit_anchor();
  saving_id_ = state_->progress.wanted_snapshot;
  if (saving_id_ == 0) work_seconds_ = 0;
  ShardState frozen = state_.freeze().value();
  const std::uint64_t copy_bytes =
      std::max(storage_.options.memory.least_copy_bytes, frozen.model->memory_bytes() / kShareToCopy);
  page_budget_ = page_balance_of_this_thread() + static_cast<std::int64_t>(copy_bytes);
  const Manifest manifest = manifest_of(
      frozen, saving_id_ != 0 ? saving_id_ : next_snapshot_id(manifests_, now_ms), saving_id_ != 0);
  writing_ = std::async(storage_.options.background, &Snapshotter::write, this, std::move(frozen), manifest);
}

/// By way of the disk, which frees the frozen pages much sooner than the network would.
Snapshotter::Written Snapshotter::write(ShardState state, const Manifest& manifest) {
  const Stopwatch stopwatch;
  // Each page that is freed here makes room for a copy.
  const std::int64_t budget = page_budget_ + page_balance_of_this_thread();
  storage_.file.save(std::move(state), [&] { page_budget_ = budget - page_balance_of_this_thread(); });
  page_budget_ = kNoBudget;
  return {storage_.snapshots.upload(manifest, [&](const ByteSink& sink) { storage_.file.copy_to(sink); }),
          {saved_chunks_end(), storage_.log.extent(storage_.shard.manifests()).high},
          stopwatch.seconds()};
}

void Snapshotter::conclude(Transaction& transaction) {
  std::optional<Written> written;
  try {
    written = writing_.get();
  } catch (const std::runtime_error& error) {
    spdlog::error("{}: cannot take a snapshot, so the journal grows for now: {}", storage_.shard.label,
                  error.what());
    ++failures_;
    retry_at_ms_ = storage_.options.clock() + kSnapshotRetryMs;
    page_budget_ = kNoBudget;
  }
  if (saving_id_ != 0 && saving_id_ == state_->progress.wanted_snapshot)
    transaction.learner().update_progress([](Progress& progress) { progress.wanted_snapshot = 0; });
  if (!written) return;

  Manifests manifests = manifests_;
  manifests.push_back(written->manifest);
  thin_out(manifests);
  storage_.snapshots.write_manifests(writer_, storage_.shard.number, manifests);
  transaction.open() ? transaction.commit() : writer_.commit();
  adopt(std::move(manifests));
  last_write_seconds_ = written->seconds;
  spdlog::info("{}: took the snapshot {} of {:.1f} MB in {:.2f} s", storage_.shard.label,
               written->manifest.id, static_cast<double>(written->manifest.bytes) / 1e6, written->seconds);
  trimmer_.start(manifests_, written->ends);
}

void Snapshotter::thin_out(Manifests& manifests) const {
  constexpr std::size_t kLeastAutomatic = 2;  // One to fall back on.
  const std::int64_t now_ms = storage_.options.clock();
  std::array<std::size_t, 2> newer{};  // Automatic and saved ones that are kept.
  for (auto manifest = manifests.end(); manifest != manifests.begin();) {
    --manifest;
    const bool needed = is_automatic(*manifest) && newer[0] < kLeastAutomatic;
    if (needed || (newer[manifest->saved] < storage_.options.snapshots.keep &&
                   !holds_overdue_erasure(*manifest, now_ms))) {
      ++newer[manifest->saved];
    } else {
      manifest = manifests.erase(manifest);
    }
  }
}

}  // namespace freshet::engine
