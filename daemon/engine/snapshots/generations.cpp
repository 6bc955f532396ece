#include "daemon/engine/snapshots/generations.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "daemon/engine/input/cursors.hpp"
#include "daemon/engine/journal/transaction.hpp"
#include "daemon/engine/random_token.hpp"
#include "daemon/engine/snapshots/snapshot_format.hpp"

namespace freshet::engine {
namespace {

ShardState imported(const Storage& storage, const SpecPointer& spec, Lineage lineage) {
  const std::string path = storage.file.path();
  try {
    ShardState state = storage.file.load();
    if (state.lineage.shards != 1) throw Halt(path + " holds one of several shards, and cannot be imported");
    if (const auto problem = conflict(*state.spec, *spec)) {
      throw Halt(
          fmt::format("{} cannot be imported: {}. Give the settings that it was made with, or delete it",
                      path, problem->substr(0, problem->find(". "))));
    }
    lineage.imported_from = state.lineage.journal_id;
    state.lineage = lineage;
    state.reconfigure(spec);
    state.progress.cursors = {};
    state.leave_inbox();
    spdlog::warn("{}: importing {}, with {} events learned", storage.shard.label, path,
                 state.progress.counts.learned);
    return state;
  } catch (const DamagedState& damage) {
    throw Halt(fmt::format("{} cannot be imported: {}. Replace it, or delete it to start from nothing", path,
                           damage.what()));
  } catch (const NewerState& newer) {
    throw Halt(fmt::format("{} cannot be imported: {}. Run the release that wrote it", path, newer.what()));
  }
}

/// While the input is being read again, a snapshot may be ahead of the present.
void pass_what_was_read(const Cursors& read, Cursors& cursors) {
  for (const auto& [topic, theirs] : read.topics) {
    TopicCursors& ours = cursors.topics.try_emplace(topic, theirs).first->second;
    if (ours.id != theirs.id) continue;
    for (const auto& [number, next] : theirs.next) ours.next[number] = std::max(ours.next[number], next);
  }
}

/// All between the snapshot's cursors and the present ones is dropped.
void note_dropped(const ShardId& shard, const Cursors& then, Cursors& cursors) {
  for (const auto& [topic, read] : cursors.topics) {
    const auto before = then.topics.find(topic);
    for (const auto& [number, next] : read.next) {
      const bool begun =
          before != then.topics.end() && before->second.id == read.id && before->second.next.contains(number);
      cursors.note_unread(partition_identity(read.id, {topic, number}),
                          begun ? before->second.next.at(number) : 0, next);
    }
  }
  cursors.note_unread(partition_identity(cursors.inbox_id, shard.inbox()),
                      then.inbox_id == cursors.inbox_id ? then.inbox_next : 0, cursors.inbox_next);
}

/// Histories that were taught after the snapshot go with all else that was learned since.
void drop_later_backfills(const Relearning& then, Relearning& work) {
  if (work.pending != 0) work.end("the model was rolled back meanwhile");
  std::erase_if(work.uploads, [&](const Upload& upload) {
    const auto before = std::ranges::find(then.uploads, upload.id, &Upload::id);
    return upload.stage == Upload::Stage::taught &&
           (before == then.uploads.end() || before->stage != upload.stage);
  });
}

ShardState downloaded(const Storage& storage, const Manifest& snapshot) try {
  return storage.snapshots.download(snapshot);
} catch (const DamagedState& damage) {
  throw BadRequest(fmt::format("that snapshot cannot be read: {}", damage.what()));
}

}  // namespace

void keep_descriptions(const ShardState& present, ShardState& state) {
  if (state.spec->kind == present.spec->kind) state.model->take_descriptions(*present.model);
}

void keep_erasures(const ShardState& present, ShardState& past) {
  past.forget_keys([&](std::string_view key) {
    const Erasures::Cover* now = present.erasures.find(hash_bytes(key));
    const Erasures::Cover* then = past.erasures.find(hash_bytes(key));
    return now != nullptr &&
           (then == nullptr || now->number >= past.erasures.count() || then->through_ms != now->through_ms);
  });
  past.erasures = present.erasures;
}

void check_import(const Storage& storage) {
  if (storage.options.has_topics && !storage.options.read_from && storage.file.exists()) {
    throw Halt(fmt::format(
        "{} holds what was learned elsewhere (by 'replay', on the embedded log or on another cluster), and "
        "here there is no journal yet. To import it, start with '--read-from start' if it has not learned "
        "what the topics hold, or '--read-from end' if it has. Or delete the file",
        storage.file.path().string()));
  }
}

ShardState first_generation(const Storage& storage, const SpecPointer& spec) {
  const Lineage lineage{.journal_id = random_token()};
  return storage.file.exists() ? imported(storage, spec, lineage)
                               : ShardState(spec, lineage, storage.options.memory.share_bytes);
}

ShardState rolled_back(const Storage& storage, const ShardState& present, const Manifest& snapshot,
                       bool relearn, std::int64_t inbox_low) {
  constexpr const char* kPostsAreGone =
      "the events posted after that snapshot are no longer kept, and cannot be learned again";
  if (snapshot.lineage.shards != present.lineage.shards)
    throw BadRequest("that snapshot is from before the model was split");
  if (relearn && snapshot.inbox_offset < inbox_low) throw BadRequest(kPostsAreGone);
  ShardState past = downloaded(storage, snapshot);
  if (conflict(*past.spec, *present.spec))
    throw BadRequest("that snapshot is from before a rebuild with other settings");
  const Progress then = std::exchange(past.progress, present.progress);
  past.progress.counts = then.counts;
  past.progress.first_posted = std::min(then.first_posted, present.progress.first_posted);
  past.progress.events_before_split = then.events_before_split;
  past.progress.cursors.unread = then.cursors.unread;
  drop_later_backfills(then.relearning, past.progress.relearning);
  if (relearn) {
    if (!then.cursors.inbox_id.empty() && then.cursors.inbox_id != present.progress.cursors.inbox_id)
      throw BadRequest(kPostsAreGone);
    past.progress.cursors.topics = then.cursors.topics;
    past.progress.cursors.inbox_next = then.cursors.inbox_next;
  } else {
    past.event_ids = present.event_ids;
    pass_what_was_read(then.cursors, past.progress.cursors);
    note_dropped(storage.shard, then.cursors, past.progress.cursors);
  }
  past.lineage = present.lineage;
  past.reconfigure(present.spec);
  past.limit_memory(present.memory_limit());
  keep_erasures(present, past);
  keep_descriptions(present, past);
  if (!relearn) past.model->resume_after(*present.model);
  return past;
}

ShardState emptied(const ShardState& present, const SpecPointer& spec) {
  ShardState fresh(spec, present.lineage, present.memory_limit());
  fresh.erasures = present.erasures;
  keep_descriptions(present, fresh);
  fresh.progress = present.progress;
  if (describes_differently(*present.spec, *spec)) fresh.progress.cursors.rewind(spec->description_topics);
  fresh.progress.counts = {};
  fresh.progress.events_before_split = 0;
  fresh.progress.first_posted = Progress::kNothingPosted;
  fresh.progress.relearning = {};
  return fresh;
}

ShardState rebuilt(const Storage& storage, const ShardState& present, const SpecPointer& spec, ReadFrom from,
                   std::int64_t inbox_low) {
  ShardState fresh = emptied(present, spec);
  Cursors& cursors = fresh.progress.cursors;
  cursors.topics.clear();
  cursors.unread.clear();
  cursors.inbox_lost = 0;
  if (from == ReadFrom::start) cursors.inbox_next = inbox_low;
  cursors.note_unread(partition_identity(cursors.inbox_id, storage.shard.inbox()), 0, cursors.inbox_next);
  try {
    const CursorPlacement placement(storage.log, storage.options, storage.shard, *fresh.spec,
                                    present.lineage.shards);
    placement.place_topics(placement.look_up(), from, cursors);
  } catch (const Halt& halt) {
    throw BadRequest(halt.what());
  }
  return fresh;
}

std::vector<ShardState> split(const ShardState& present, int shards) {
  std::vector<ShardState> states;
  for (int shard = present.lineage.shard; shard < shards; shard += present.lineage.shards)
    states.emplace_back(present).narrow(shard, shards);
  return states;
}

bool is_half_split(stream::Log& log, const Topics& topics, int shards) {
  int begun = 0;
  for (int shard = 0; shard < shards; ++shard)
    begun += log.extent({topics.manifests, shard}).high > 0 ? 1 : 0;
  return begun < shards && shards > 1;
}

void begin_generation(const Storage& storage, stream::Writer& writer, std::span<ShardState> states,
                      Manifests& manifests) {
  invariant(states.front().lineage.shard == storage.shard.number);
  const Topics& topics = storage.shard.topics;
  const std::int64_t now_ms = storage.options.clock();
  const std::int64_t id = next_snapshot_id(manifests, now_ms);
  // Uploads first: they may take longer than a transaction may stay open.
  Manifests uploaded;
  for (ShardState& state : states) {
    Lineage& lineage = state.lineage;
    lineage.pass(now_ms, 0);
    ++lineage.generation;
    lineage.anchor_offset = storage.log.extent({topics.journal, lineage.shard}).high;
    state.migrated = false;
    uploaded.push_back(storage.snapshots.upload(manifest_of(state, id, false),
                                                [&](const ByteSink& sink) { write_snapshot(state, sink); }));
  }
  manifests.push_back(uploaded.front());
  for (Manifest& manifest : uploaded) {
    const int shard = manifest.lineage.shard;
    write_journal(writer, {topics.journal, shard},
                  {journal::Type::restart, states.front().spec->version(), manifest.lineage.sequence, now_ms,
                   save_to_string(manifest)});
    storage.snapshots.write_manifests(writer, shard,
                                      shard == storage.shard.number ? manifests : Manifests{manifest});
  }
  writer.commit();
  storage.file.remove();
}

}  // namespace freshet::engine
