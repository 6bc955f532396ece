#include "daemon/engine/roles/follower.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/snapshots/snapshot_format.hpp"

namespace freshet::engine {
namespace {

[[noreturn]] void halt_unrecoverable(const ShardId& shard, std::string_view why) {
  throw Halt(fmt::format(
      "its state cannot be recovered: {}. Restore the topics {}.*, or delete them all to start again "
      "from a snapshot file or from nothing",
      why, shard.topics.group));
}

/// A snapshot also holds its tables' spare rows, and the engine's own state.
std::uint64_t least_memory_for(std::uint64_t snapshot_bytes) { return snapshot_bytes / 4 * 3; }

}  // namespace

Follower::Follower(const Storage& storage, GuardedState& state, StatusBoard& status, Reservation& memory,
                   stream::Wakeup& wakeup)
    : storage_(storage),
      shard_(storage.shard),
      state_(state),
      status_(status),
      memory_(memory),
      wakeup_(wakeup),
      learner_(state, {}) {
  start();
}

void Follower::drop_state() {
  status_.update([](ShardStatus& status) { status.ready = false; });
  state_.drop();
}

void Follower::start() {
  // Only a later owner's work makes it start over, and the snapshot may then lie past the awaited record.
  if (!saw_takeover()) throw stream::LogError("another instance took over in the meantime");
  reader_.reset();
  const stream::Extent extent = storage_.log.extent(shard_.journal());
  if (state_ && state_->lineage.anchor_offset < extent.low) {
    spdlog::warn("{}: the journal was trimmed past this instance, which loads a snapshot", shard_.label);
    drop_state();
  }
  if (!state_) load(extent.low);
  anchored_ = caught_up_ = false;
  const std::int64_t from = state_ ? std::min(state_->lineage.anchor_offset, extent.high) : 0;
  reader_ = storage_.log.read({{shard_.journal(), from}}, wakeup_);
  flowed_ms_ = storage_.options.clock();
}

void Follower::load(std::int64_t journal_low) {
  struct Candidate {
    Lineage lineage;
    std::string name;
    std::uint64_t bytes;
    std::function<ShardState()> load;
  };
  const SnapshotFile& file = storage_.file;
  const Manifests manifests = storage_.snapshots.read_manifests(shard_.number);
  std::vector<Candidate> candidates;
  if (!manifests.empty()) {
    journal_id_ = manifests.back().lineage.journal_id;
    newest_snapshot_ = manifests.back().lineage.sequence;
  }
  if (const auto local = file.lineage();
      local && local->journal_id == journal_id_ && local->shard == shard_.number) {
    candidates.push_back(
        {*local, file.path(), std::filesystem::file_size(file.path()), [&] { return file.load(); }});
  } else if (!local && file.exists()) {
    spdlog::warn("{}: cannot use the snapshot {}: its start is damaged, or from a newer release",
                 shard_.label, file.path().string());
  }
  for (const Manifest& manifest : manifests) {
    candidates.push_back({manifest.lineage, std::to_string(manifest.id), manifest.bytes,
                          [&] { return storage_.snapshots.download(manifest); }});
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& candidate) { return candidate.lineage.sequence; });
  for (const auto& [lineage, name, bytes, load_state] : candidates) {
    if (lineage.anchor_offset < journal_low || distrusted_.contains(lineage.sequence)) continue;
    memory_.admit(least_memory_for(bytes));
    try {
      const Stopwatch stopwatch;
      state_.replace(load_state());
      status_.update([&](ShardStatus& status) { status.snapshot_ms = state_->lineage.time_ms; });
      spdlog::info("{}: loaded the snapshot {} in {:.2f} s", shard_.label, name, stopwatch.seconds());
      replay_seconds_ = 0;
      diverged_ = false;
      return;
    } catch (const DamagedState& damage) {
      spdlog::warn("{}: cannot use the snapshot {}: {}", shard_.label, name, damage.what());
    } catch (const NewerState& newer) {
      // A newer build that only followed leaves such a file. In the log, only an owner does.
      if (name != file.path()) throw;
      spdlog::warn("{}: cannot use the snapshot {}: {}", shard_.label, name, newer.what());
    }
  }
  if (journal_low > 0)
    halt_unrecoverable(shard_, "no snapshot is usable, and the journal's start has been trimmed");
}

bool Follower::step() {
  if (std::exchange(must_reload_, false)) {
    drop_state();
    storage_.file.remove();
    start();
  }
  const stream::Fetch fetch = reader_->fetch(0);
  if (fetch.lost) {
    start();
    return false;
  }
  const Stopwatch stopwatch;
  for (const stream::Record& record : fetch.records) {
    if (status_.closed()) return false;
    apply(record);
    if (must_reload_) return true;
    if (state_) memory_.admit(state_->model->memory_bytes());
    status_.beat();
  }
  replay_seconds_ += stopwatch.seconds();
  if (fetch.at_end && !caught_up_) reach_end();
  report(fetch);
  if (caught_up_) tend_snapshots();
  return !fetch.records.empty();
}

void Follower::apply(const stream::Record& stored) {
  const journal::Record record = journal::decode(stored.value);
  if (record.type == journal::Type::takeover) {
    if (record.sequence == awaited_takeover_) awaited_takeover_ = 0;
    if (!anchored_) return;
    require_readable(*state_->spec, record.version);
    written_by_.format = record.version.format;
    return;
  }
  written_by_ = record.version;
  if (state_ && record.sequence <= state_->lineage.sequence) {
    anchored_ = record.sequence == state_->lineage.sequence && record.time_ms == state_->lineage.time_ms;
    return;
  }
  if (state_ && !anchored_) return;  // reach_end will try another snapshot.
  if (state_ ? record.sequence != state_->lineage.sequence + 1 : record.type != journal::Type::restart)
    halt_unrecoverable(shard_, fmt::format("the journal has a gap before offset {}", stored.offset));
  if (record.type == journal::Type::restart) return restart(record);
  require_readable(*state_->spec, record.version);
  if (!learner_.replay(record, stored.offset)) diverge();
}

void Follower::restart(const journal::Record& record) {
  Manifest manifest;
  load_from_string(manifest, record.body);
  drop_state();
  anchored_ = false;
  memory_.admit(least_memory_for(manifest.bytes));
  state_.replace(storage_.snapshots.download(manifest));
  anchored_ = true;
  diverged_ = false;
}

void Follower::diverge() {
  if (diverged_) return;
  const std::uint64_t sequence = state_->lineage.sequence;
  if (reloaded_for_ && sequence <= *reloaded_for_) {
    diverged_ = true;
    return;
  }
  if (state_->migrated) {
    spdlog::info("{}: loading the state as its owner upgraded it", shard_.label);
  } else {
    spdlog::error("{}: its state differs from its owner's at journal record {}, so it loads it again",
                  shard_.label, sequence);
    status_.update([](ShardStatus& status) { ++status.divergences; });
  }
  reloaded_for_ = sequence;
  must_reload_ = true;
  caught_up_ = false;
}

void Follower::reach_end() {
  if (state_ && !anchored_) {
    spdlog::warn("{}: the journal lacks the record at which the state stands, so an older snapshot is tried",
                 shard_.label);
    distrusted_.insert(state_->lineage.sequence);
    drop_state();
    return start();
  }
  if (!state_ && journal_id_) halt_unrecoverable(shard_, "it has snapshots, but its journal is empty");
  caught_up_ = true;

  const auto local = storage_.file.lineage();
  if (!state_ || !local || local->journal_id == state_->lineage.journal_id) return;
  if (local->journal_id == state_->lineage.imported_from) return storage_.file.remove();
  throw Halt(fmt::format(
      "{} is from another log, and this one already has a journal for the model. Delete the file to go on "
      "with that journal, or give the model or the daemon a new name to import the file",
      storage_.file.path().string()));
}

void Follower::report(const stream::Fetch& fetch) {
  if (fetch.at_end || !fetch.records.empty()) flowed_ms_ = storage_.options.clock();
  if (caught_up_) state_.mark_ready();
  status_.update([&](ShardStatus& status) {
    status.role = ShardStatus::Role::follower;
    status.unfit = caught_up_ ? ShardStatus::Unfit::no : status.unfit;
    status.lag = fetch.at_end ? 0 : fetch.end_offset - fetch.next_offset;
    status.ready = state_.ready();
    if (!caught_up_ || !state_) return;
    status.head = {state_->spec, written_by_};
    status.generation = state_->lineage.generation;
    status.saving = state_->progress.wanted_snapshot != 0;
    status.inbox_done = state_->progress.cursors.inbox_next;
  });
}

std::string Follower::problem() const {
  if (storage_.options.clock() - flowed_ms_ >= storage_.options.stall_limit_ms())
    return fmt::format("has stopped following, waiting for the broker of {}", shard_.topics.journal);
  if (!diverged_) return "";
  return "its state differs from its owner's, also after loading it again. The two may be different builds "
         "of "
         "one revision: run the same build everywhere";
}

void Follower::tend_snapshots() {
  constexpr std::int64_t kLongestPauseMs = 60'000;
  const std::int64_t now_ms = storage_.options.clock();
  if (!state_ || now_ms < next_check_ms_) return;
  next_check_ms_ = now_ms + std::min(kLongestPauseMs, storage_.options.snapshots.erase_within_ms / 10);
  // A file that the journal has been trimmed past is of no use, and may hold users who have since been
  // erased.
  const auto local = storage_.file.lineage();
  if (!local || local->anchor_offset < storage_.log.extent(shard_.journal()).low) storage_.file.remove();
  if (!diverged_ || !saw_takeover()) return;
  const Manifests manifests = storage_.snapshots.read_manifests(shard_.number);
  if (manifests.empty() || manifests.back().lineage.sequence <= newest_snapshot_) return;
  must_reload_ = true;
  caught_up_ = false;
}

}  // namespace freshet::engine
