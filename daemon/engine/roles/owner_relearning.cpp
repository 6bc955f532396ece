// How an owner backfills and rebuilds, beside its live model.

#include <spdlog/spdlog.h>

#include "daemon/engine/roles/owner.hpp"
#include "daemon/engine/snapshots/generations.hpp"
#include "daemon/engine/spec/stored_settings.hpp"

namespace freshet::engine {

void Owner::execute(const Arrival&, const commands::Rebuild& command) {
  const SpecPointer spec = load_settings(shard_.model, command.settings);
  if (command.from == ReadFrom::end) return rebuild_in_place(spec, command.from);
  if (state_->progress.first_posted < inbox_low() && !command.force) {
    throw BadRequest(
        "some events that were posted or backfilled are no longer in the log, and would be lost. To rebuild "
        "without "
        "them, give --force (over HTTP, force=true), and then send them again");
  }
  ask_to_relearn([&](Relearning& work) { work.settings = command.settings; });
}

void Owner::rebuild_in_place(const SpecPointer& spec, ReadFrom from) {
  snapshotter_.settle(*transaction_);
  begin({rebuilt(storage_, state_.freeze().value(), spec, from, inbox_low())});
  spdlog::warn("{}: rebuilding from nothing", shard_.label);
}

void Owner::execute(const Arrival&, const commands::Backfill& command) {
  constexpr std::ptrdiff_t kMostBackfills = 32;
  const std::vector<Upload>& uploads = state_->progress.relearning.uploads;
  const auto upload = std::ranges::find(uploads, command.upload, &Upload::id);
  if (upload == uploads.end() || upload->stage != Upload::Stage::arriving) return;
  const auto place = upload - uploads.begin();
  if (std::ranges::any_of(
          uploads, [&](const Upload& each) { return each.accepted() && each.digest == command.digest; })) {
    return transaction_->learner().update_progress([&](Progress& progress) {
      progress.relearning.uploads.erase(progress.relearning.uploads.begin() + place);
    });
  }
  if (std::ranges::count_if(uploads, &Upload::accepted) >= kMostBackfills)
    throw BadRequest(
        fmt::format("a model takes at most {} backfills; give each several files", kMostBackfills));
  if (upload->first_offset < inbox_low()) throw BadRequest("the inbox no longer holds all that was sent");
  ask_to_relearn([&](Relearning& work) {
    work.uploads[place].stage = Upload::Stage::wanted;
    work.uploads[place].digest = command.digest;
  });
}

/// Work that is pending starts again, and takes in the new.
void Owner::ask_to_relearn(const std::function<void(Relearning&)>& change) {
  const std::int64_t inbox_from = inbox_low();
  relearner_.reset();
  transaction_->learner().update_progress([&](Progress& progress) {
    Relearning& work = progress.relearning;
    work.pending = 1;
    work.starts = 0;
    work.inbox_from = inbox_from;
    work.refusal.clear();
    change(work);
  });
}

bool Owner::relearn(std::int64_t now_ms, std::uint64_t room_bytes) try {
  give_up_stale_uploads(now_ms);
  if (state_->progress.relearning.pending == 0) return false;
  if (!relearner_) start_relearning();
  const bool worked = relearner_->step(now_ms);
  if (state_->model->memory_bytes() + relearner_->memory_bytes() > room_bytes) {
    relearner_.reset();
    if (!state_->progress.relearning.is_rebuild() ||
        std::ranges::any_of(state_->progress.relearning.uploads, &Upload::accepted))
      throw BadRequest("there is not enough memory for a second copy of the model, so nothing has changed");
    spdlog::warn("{}: there is no memory for a second model, so this one starts over, and publishes again",
                 shard_.label);
    commit();
    rebuild_in_place(load_settings(shard_.model, state_->progress.relearning.settings), ReadFrom::start);
  } else if (relearner_->caught_up()) {
    snapshotter_.settle(*transaction_);
    commit();
    begin({relearner_->finish(now_ms)});
    spdlog::info("{}: going on with what it has learned anew, from {} events", shard_.label,
                 state_->progress.counts.learned);
  }
  return worked;
} catch (const BadRequest& refusal) {
  spdlog::error("{}: gave up learning anew: {}", shard_.label, refusal.what());
  relearner_.reset();
  transaction_->learner().update_progress(
      [&](Progress& progress) { progress.relearning.end(refusal.what()); });
  return true;
}

/// The starts are counted, or an event that crashes the model would do so at every takeover.
void Owner::start_relearning() {
  constexpr std::uint8_t kMostStarts = 8;
  if (state_->progress.relearning.starts >= kMostStarts)
    throw BadRequest(fmt::format("it was interrupted {} times, so nothing has changed", kMostStarts));
  transaction_->learner().update_progress([](Progress& progress) { ++progress.relearning.starts; });
  commit();
  relearner_.emplace(storage_, state_, wakeup_);
  spdlog::info("{}: learning anew, beside the model that answers", shard_.label);
}

/// One whose sender has gone would keep the inbox from being trimmed.
void Owner::give_up_stale_uploads(std::int64_t now_ms) {
  constexpr std::int64_t kLongestSilenceMs = 600'000;
  const auto is_stale = [&](const Upload& upload) {
    return upload.stage == Upload::Stage::arriving && now_ms - upload.time_ms > kLongestSilenceMs;
  };
  if (std::ranges::none_of(state_->progress.relearning.uploads, is_stale) ||
      storage_.log.extent(shard_.inbox()).high > state_->progress.cursors.inbox_next)
    return;
  transaction_->learner().update_progress([&](Progress& progress) {
    for (Upload& upload : progress.relearning.uploads) {
      if (is_stale(upload)) upload.stage = Upload::Stage::refused;
    }
  });
}

}  // namespace freshet::engine
