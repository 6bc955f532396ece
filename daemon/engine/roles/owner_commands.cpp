// How an owner carries out commands.

#include <spdlog/spdlog.h>

#include "daemon/engine/journal/erasure_log.hpp"
#include "daemon/engine/roles/owner.hpp"
#include "daemon/engine/snapshots/generations.hpp"
#include "daemon/engine/spec/stored_settings.hpp"

namespace freshet::engine {
namespace {

/// The others make the same change again whenever a rebuild or a rollback reads them again.
bool counts_once(const commands::Any& command) {
  return !std::holds_alternative<commands::Describe>(command) &&
         !std::holds_alternative<commands::Erase>(command);
}

bool replaces_state(const commands::Any& command) {
  return std::holds_alternative<commands::Restore>(command) ||
         std::holds_alternative<commands::Rebuild>(command);
}

}  // namespace

void Owner::execute(const Batch& batch) {
  const Stopwatch stopwatch;
  for (const Arrival& record : batch.arrivals) execute(batch, record);
  if (batch.arrivals.size() == 1) return;
  snapshotter_.add_work(stopwatch.seconds());
  transaction_->send_early();
}

void Owner::execute(const Batch& batch, const Arrival& record) {
  const auto refuse = [&](const std::string& reason) {
    spdlog::error("{}: refused a command: {}", shard_.label, reason);
    transaction_->learner().pass(batch);
    transaction_->learner().refuse(record, reason);
  };
  try {
    const commands::Any command = commands::decode(record.original);
    const bool once = counts_once(command);
    if (once && record.source->role != Source::Role::inbox) throw BadRequest("it belongs in a shard's inbox");
    if (once && record.offset < state_->progress.commands_done) return transaction_->learner().pass(batch);
    // What came before is committed first, so that a restart is in one transaction with its command's offset.
    if (replaces_state(command)) {
      snapshotter_.settle(*transaction_);
      commit();
    }
    // What was published about a user must be older than the user's erasure, to be told from what follows.
    if (std::holds_alternative<commands::Erase>(command) && transaction_->has_output()) commit();
    transaction_->learner().pass(batch);
    if (once)
      transaction_->learner().update_progress(
          [&](Progress& progress) { progress.commands_done = record.offset + 1; });
    std::visit([&](const auto& each) { execute(record, each); }, command);
  } catch (const BadRequest& refusal) {
    refuse(refusal.what());
  } catch (const NewerState& refusal) {
    refuse(refusal.what());
  } catch (const DamagedState& refusal) {
    refuse(refusal.what());
  }
  guard_.leave();
}

void Owner::guard_against_poison(const Arrival& record) {
  if (!guard_.enter(record)) throw BadRequest("learning stopped three times in a row at this command");
}

void Owner::execute(const Arrival& record, const commands::Describe& command) {
  const std::size_t limit = writer_->record_limit() - journal::kRecordOverheadBytes;
  if (command.json.size() > limit)
    throw BadRequest(fmt::format("a command may take at most {} bytes in {}", limit, shard_.topics.journal));
  guard_against_poison(record);
  transaction_->learner().command(command.json);
}

void Owner::execute(const Arrival& record, const commands::Erase& command) {
  guard_against_poison(record);
  if (const auto erasure = erasure_for(*state_, shard_, command, record))
    transaction_->learner().erase(*erasure);
}

void Owner::execute(const Arrival&, const commands::Reconfigure& command) {
  const SpecPointer wanted = load_settings(shard_.model, command.settings);
  if (wanted->block == state_->spec->block) return;
  transaction_->learner().reconfigure(store_settings(*wanted));
  inputs_.reset();
  relearner_.reset();
  fitted_round_ = 0;
  spdlog::info("{}: going on with changed settings", shard_.label);
}

/// Requests that come while one waits share the next snapshot, or a few at once would push each other out.
void Owner::execute(const Arrival&, const commands::SaveSnapshot& command) {
  transaction_->learner().update_progress([&](Progress& progress) {
    progress.wanted_snapshot = std::max(command.id, progress.wanted_snapshot + 1);
  });
}

std::int64_t Owner::inbox_low() const {
  return std::max(storage_.log.extent(shard_.inbox()).low,
                  inbox_floor(snapshotter_.manifests(), state_->progress));
}

void Owner::execute(const Arrival&, const commands::Restore& command) {
  const Manifest* snapshot = find_snapshot(snapshotter_.manifests(), command.id);
  if (snapshot == nullptr) throw BadRequest("there is no such snapshot");
  spdlog::warn("{}: rolling back to the snapshot {}", shard_.label, snapshot->id);
  begin({rolled_back(storage_, state_.freeze().value(), *snapshot, command.relearn, inbox_low())});
}

void Owner::execute(const Arrival&, const commands::Resume& command) {
  Cursors mended = state_->progress.cursors;
  CursorPlacement(storage_.log, options_, shard_, *state_->spec, state_->lineage.shards)
      .mend(command.from, mended);
  if (mended == state_->progress.cursors) return;
  transaction_->learner().update_progress([&](Progress& progress) { progress.cursors = mended; });
  inputs_.reset();
}

}  // namespace freshet::engine
