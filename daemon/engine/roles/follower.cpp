#include "daemon/engine/roles/follower.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/learning/learner.hpp"

namespace freshet::engine {
namespace {

[[noreturn]] void halt_unrecoverable(const ShardContext& context, std::string_view why) {
  throw Halt(fmt::format(
      "its state cannot be recovered: {}. Restore the topics {}.*, or delete them all to start again "
      "from a snapshot file or from nothing",
      why, context.topics.group));
}

}  // namespace

Follower::Follower(ShardContext& context) : context_(context) { start(); }

void Follower::start() {
  // Only a later owner's work makes it start over, and the snapshot may then lie past the awaited record.
  if (!saw_takeover()) throw stream::LogError("another instance took over in the meantime");
  const stream::Extent extent = context_.log.extent(context_.journal);
  if (context_.state && context_.state->lineage.anchor_offset < extent.low) {
    spdlog::warn("{}: the journal was trimmed past this instance, which loads a snapshot", context_.label);
    context_.replace_state(nullptr);
  }
  if (!context_.state) load(extent.low);
  anchored_ = caught_up_ = false;
  const std::int64_t from = context_.state ? std::min(context_.state->lineage.anchor_offset, extent.high) : 0;
  reader_ = context_.log.read({{context_.journal, from}}, context_.wakeup);
}

void Follower::load(std::int64_t journal_low) {
  struct Candidate {
    Lineage lineage;
    std::string name;
    std::function<ShardState()> load;
  };
  const Catalog catalog = context_.snapshots.read_catalog(context_.shard);
  std::vector<Candidate> candidates;
  if (!catalog.empty()) journal_id_ = catalog.back().lineage.journal_id;
  if (const auto local = context_.file.lineage();
      local && local->journal_id == journal_id_ && local->shard == context_.shard) {
    candidates.push_back({*local, context_.file.path(), [&] { return context_.file.load(); }});
  } else if (!local && std::filesystem::exists(context_.file.path())) {
    spdlog::warn("{}: cannot use the snapshot {}: its start is damaged", context_.label,
                 context_.file.path().string());
  }
  for (const Manifest& manifest : catalog) {
    candidates.push_back({manifest.lineage, std::to_string(manifest.id),
                          [&] { return context_.snapshots.download(manifest); }});
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& candidate) { return candidate.lineage.sequence; });
  for (const auto& [lineage, name, load_state] : candidates) {
    if (lineage.anchor_offset < journal_low || distrusted_.contains(lineage.sequence)) continue;
    try {
      const Stopwatch stopwatch;
      context_.replace_state(std::make_unique<ShardState>(load_state()));
      context_.update_status(
          [&](ShardStatus& status) { status.snapshot_ms = context_.state->lineage.time_ms; });
      spdlog::info("{}: loaded the snapshot {} in {:.2f} s", context_.label, name, stopwatch.seconds());
      replay_seconds_ = 0;
      return;
    } catch (const DamagedState& damage) {
      spdlog::warn("{}: cannot use the snapshot {}: {}", context_.label, name, damage.what());
    }
  }
  if (journal_low > 0)
    halt_unrecoverable(context_, "no snapshot is usable, and the journal's start has been trimmed");
}

bool Follower::step() {
  const stream::Fetch fetch = reader_->fetch(0);
  if (fetch.lost) {
    start();
    return false;
  }
  const Stopwatch stopwatch;
  for (const stream::Record& record : fetch.records) {
    if (context_.stopping) return false;
    apply(record);
  }
  replay_seconds_ += stopwatch.seconds();
  if (fetch.at_end && !caught_up_) reach_end();
  context_.update_status([&](ShardStatus& status) {
    status.role = ShardStatus::Role::follower;
    status.lag = fetch.at_end ? 0 : fetch.end_offset - fetch.next_offset;
    status.whole = context_.state && (status.whole || caught_up_);
    if (context_.state) status.inbox_done = context_.state->progress.inbox_next;
  });
  if (caught_up_) drop_outdated_file();
  return !fetch.records.empty();
}

void Follower::apply(const stream::Record& stored) {
  const journal::Record record = journal::decode(stored.value);
  if (record.type == journal::Type::takeover) {
    if (record.sequence == awaited_takeover_) awaited_takeover_ = 0;
    return;
  }
  ShardState* state = context_.state.get();
  if (state != nullptr && record.sequence <= state->lineage.sequence) {
    anchored_ = record.sequence == state->lineage.sequence && record.time_ms == state->lineage.time_ms;
    return;
  }
  if (state != nullptr && !anchored_) return;  // reach_end will try another snapshot.
  if (state != nullptr ? record.sequence != state->lineage.sequence + 1
                       : record.type != journal::Type::restart) {
    halt_unrecoverable(context_, fmt::format("the journal has a gap before offset {}", stored.offset));
  }
  if (record.type == journal::Type::restart) {
    Manifest manifest;
    load_from_string(manifest, record.body);
    context_.replace_state(nullptr);
    context_.replace_state(std::make_unique<ShardState>(context_.snapshots.download(manifest)));
    anchored_ = true;
    return;
  }
  Turn turn(context_.lock);
  Learner(*state, {}).replay(record, turn);
  state->lineage.pass(record.time_ms, record.body.size());
  state->lineage.anchor_offset = stored.offset;
}

void Follower::reach_end() {
  if (context_.state && !anchored_) {
    spdlog::warn("{}: the journal lacks the record at which the state stands, so an older snapshot is tried",
                 context_.label);
    distrusted_.insert(context_.state->lineage.sequence);
    context_.replace_state(nullptr);
    return start();
  }
  if (!context_.state && journal_id_)
    halt_unrecoverable(context_, "it has snapshots, but its journal is empty");
  caught_up_ = true;

  const auto local = context_.file.lineage();
  if (!context_.state || !local || local->journal_id == context_.state->lineage.journal_id) return;
  if (local->journal_id == context_.state->lineage.imported_from) return context_.file.remove();
  throw Halt(fmt::format(
      "{} is from another log, and this one already has a journal for the model. Delete the file to go on "
      "with that journal, or give the model or the daemon a new name to import the file",
      context_.file.path().string()));
}

/// A file that the journal has been trimmed past is of no use, and may hold users who have since been erased.
void Follower::drop_outdated_file() {
  const std::int64_t now_ms = context_.options.clock();
  if (!context_.state || now_ms < next_file_check_ms_) return;
  next_file_check_ms_ =
      now_ms + std::min<std::int64_t>(60'000, context_.options.snapshots.erase_within_ms / 10);
  const auto local = context_.file.lineage();
  if (!local || local->anchor_offset < context_.log.extent(context_.journal).low) context_.file.remove();
}

}  // namespace freshet::engine
