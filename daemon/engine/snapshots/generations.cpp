#include "daemon/engine/snapshots/generations.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "daemon/engine/input/cursors.hpp"
#include "daemon/engine/journal/transaction.hpp"

namespace freshet::engine {
namespace {

ShardState imported(const ShardContext& context, Lineage lineage) {
  const std::string path = context.file.path();
  try {
    ShardState state = context.file.load();
    if (state.lineage.shards != 1) throw Halt(path + " holds one of several shards, and cannot be imported");
    if (const auto problem = conflict(*state.spec, *context.spec)) {
      throw Halt(
          fmt::format("{} cannot be imported: {}. Give the settings that it was made with, or delete it",
                      path, problem->substr(0, problem->find(". "))));
    }
    lineage.imported_from = state.lineage.journal_id;
    state.lineage = lineage;
    state.reconfigure(context.spec);
    state.progress.topics.clear();
    state.leave_inbox();
    spdlog::warn("{}: importing {}, with {} events learned", context.label, path,
                 state.progress.counts.learned);
    return state;
  } catch (const DamagedState& damage) {
    throw Halt(fmt::format("{} cannot be imported: {}. Replace it, or delete it to start from nothing", path,
                           damage.what()));
  }
}

/// Descriptions are users' own words, not learning: an item that was hidden must not come back.
void keep_descriptions(const ShardContext& context, ShardState& state) {
  if (state.spec->kind != context.state->spec->kind) return;
  std::unique_lock lock(context.lock);
  const std::unique_ptr<Model> present = context.state->model->clone();
  lock.unlock();
  state.model->take_descriptions(*present);
}

}  // namespace

void check_import(const ShardContext& context) {
  if (context.options.has_topics && !context.options.read_from &&
      std::filesystem::exists(context.file.path())) {
    throw Halt(fmt::format(
        "{} holds what was learned elsewhere (by 'replay', on the embedded log or on another cluster), and "
        "here there is no journal yet. To import it, start with '--read-from start' if it has not learned "
        "what the topics hold, or '--read-from end' if it has. Or delete the file",
        context.file.path().string()));
  }
}

ShardState first_generation(const ShardContext& context) {
  const Lineage lineage{.journal_id = random_token()};
  return std::filesystem::exists(context.file.path()) ? imported(context, lineage)
                                                      : ShardState(context.spec, lineage);
}

ShardState rolled_back(const ShardContext& context, const Manifest& snapshot, bool relearn) {
  const ShardState& present = *context.state;
  if (snapshot.lineage.shards != present.lineage.shards)
    throw BadRequest("that snapshot is from before the model was split");
  if (relearn && snapshot.inbox_offset < context.log.extent({context.topics.inbox, context.shard}).low) {
    throw BadRequest("the events posted after that snapshot are no longer kept, and cannot be learned again");
  }
  try {
    ShardState past = context.snapshots.download(snapshot);
    if (conflict(*past.spec, *present.spec))
      throw BadRequest("that snapshot is from before a rebuild with other settings");
    past.lineage = present.lineage;
    past.reconfigure(present.spec);
    past.forget_keys([&](std::string_view key) {
      const Erasure* now = present.erasures.find(key);
      const Erasure* then = past.erasures.find(key);
      return now != nullptr && (then == nullptr || *then != *now);
    });
    past.erasures = present.erasures;
    keep_descriptions(context, past);
    const Progress before = std::exchange(past.progress, present.progress);
    past.progress.counts = before.counts;
    if (relearn) {
      past.progress.topics = before.topics;
      past.progress.inbox_next = before.inbox_next;
    } else {
      past.event_ids = present.event_ids;
    }
    return past;
  } catch (const DamagedState& damage) {
    throw BadRequest(fmt::format("that snapshot cannot be read: {}", damage.what()));
  }
}

ShardState rebuilt(const ShardContext& context, SpecPointer spec, ReadFrom from, bool force) {
  const ShardState& present = *context.state;
  const std::int64_t inbox_low = context.log.extent({context.topics.inbox, context.shard}).low;
  if (from == ReadFrom::start && present.progress.first_posted < inbox_low && !force) {
    throw BadRequest(
        "some events that were posted are no longer in the log, and would be "
        "lost. To rebuild without them, give --force (over HTTP, force=true), and then send them again");
  }
  ShardState fresh(std::move(spec), present.lineage);
  fresh.erasures = present.erasures;
  keep_descriptions(context, fresh);
  fresh.progress = present.progress;
  fresh.progress.counts = {};
  fresh.progress.topics.clear();
  fresh.progress.first_posted = Progress::kNothingPosted;
  if (from == ReadFrom::start) fresh.progress.inbox_next = inbox_low;
  try {
    place_cursors(context, survey_topics(context, *fresh.spec), from, fresh.progress);
  } catch (const Halt& halt) {
    throw BadRequest(halt.what());
  }
  return fresh;
}

std::vector<ShardState> split(const ShardContext& context) {
  std::vector<ShardState> states;
  for (int shard = context.shard; shard < context.shards; shard += context.state->lineage.shards) {
    std::unique_lock lock(context.lock);
    states.push_back(*context.state);
    lock.unlock();
    states.back().narrow(shard, context.shards);
  }
  return states;
}

Catalog begin_generation(ShardContext& context, stream::Writer& writer, Catalog catalog,
                         std::vector<ShardState> states) {
  const std::int64_t now_ms = context.options.clock();
  const std::int64_t id = std::max(now_ms, catalog.empty() ? 0 : catalog.back().id + 1);
  // Uploads first: they may take longer than a transaction may stay open.
  Catalog manifests;
  for (ShardState& state : states) {
    Lineage& lineage = state.lineage;
    lineage.pass(now_ms, 0);
    ++lineage.generation;
    lineage.anchor_offset = context.log.extent({context.topics.journal, lineage.shard}).high;
    manifests.push_back(context.snapshots.upload(manifest_of(state, id, false),
                                                 [&](const ByteSink& sink) { write_snapshot(state, sink); }));
  }
  catalog.push_back(manifests.front());
  for (Manifest& manifest : manifests) {
    const int shard = manifest.lineage.shard;
    write_journal(writer, {context.topics.journal, shard},
                  {journal::Type::restart, manifest.lineage.sequence, now_ms, save_to_string(manifest)});
    context.snapshots.write_catalog(writer, shard, shard == context.shard ? catalog : Catalog{manifest});
  }
  writer.commit();
  context.replace_state(std::make_unique<ShardState>(std::move(states.front())));
  context.file.remove();
  return catalog;
}

}  // namespace freshet::engine
