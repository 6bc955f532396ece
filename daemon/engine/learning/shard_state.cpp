#include "daemon/engine/learning/shard_state.hpp"

#include <fmt/format.h>

#include <deque>

#include "online_models/core/id_table.hpp"
#include "online_models/core/settings_reader.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

void transfer_lineage(Archive& archive, Lineage& lineage) {
  archive.section("freshet snapshot", 1);
  archive(lineage);
  archive.finish();
  Archive::require(lineage.shard >= 0 && lineage.shard < lineage.shards, "its shard number is out of range");
}

void transfer_contents(Archive& archive, ShardState& state) {
  archive(state.progress, state.erasures, state.event_ids, *state.model);
  archive.section("end", 1);
  archive.finish();
}

void share_memory(ShardState& state) {
  state.model->limit_memory(state.spec->max_memory_bytes / static_cast<std::uint64_t>(state.lineage.shards));
}

/// Passes state from one model to another through pieces that are freed once read.
void move_state(std::unique_ptr<Model> from, Model& to) {
  std::deque<std::string> pieces;
  Archive saving(ByteSink([&](std::string_view piece) { pieces.emplace_back(piece); }),
                 Archive::Pages::release);
  from->transfer(saving);
  saving.finish();
  Archive loading(ByteSource([&](std::span<char> room) {
    if (pieces.empty() || pieces.front().size() != room.size()) return false;
    pieces.front().copy(room.data(), room.size());
    pieces.pop_front();
    return true;
  }));
  to.transfer(loading);
}

}  // namespace

ShardState::ShardState(SpecPointer settings, Lineage origin)
    : lineage(origin), spec(std::move(settings)), model(spec->make_model()) {
  share_memory(*this);
}

ShardState::ShardState(const ShardState& other)
    : lineage(other.lineage),
      spec(other.spec),
      progress(other.progress),
      erasures(other.erasures),
      event_ids(other.event_ids),
      model(other.model->clone()) {}

void ShardState::reconfigure(SpecPointer settings) {
  if (settings->fingerprint != spec->fingerprint) {
    auto changed = settings->make_model();
    move_state(model->clone(), *changed);
    model = std::move(changed);
  }
  spec = std::move(settings);
  share_memory(*this);
}

void ShardState::leave_inbox() {
  progress.inbox_next = 0;
  progress.orders_done = 0;
  progress.first_posted = Progress::kNothingPosted;
  progress.refusals.clear();
  erasures.leave_inbox();
}

void ShardState::narrow(int shard, int shards) {
  if (shard != lineage.shard) {
    // The shard that keeps the old number keeps the old totals, so that sums over shards stay true.
    progress.counts = {};
    leave_inbox();
    model->reset_report();
  }
  lineage.shard = shard;
  lineage.shards = shards;
  for (auto& topic : progress.topics) {
    std::erase_if(topic.second.next, [&](const auto& cursor) { return cursor.first % shards != shard; });
  }
  if (shards > 1)
    forget_keys([&](std::string_view key) { return stream::partition_of(key, shards) != shard; });
  share_memory(*this);
}

void ShardState::forget_keys(const std::function<bool(std::string_view)>& unwanted) {
  model->clone()->keys().for_each([&](std::string_view key) {
    if (unwanted(key)) model->forget(key);
  });
}

void write_snapshot(ShardState state, const ByteSink& sink) {
  Archive archive(sink, Archive::Pages::release);
  transfer_lineage(archive, state.lineage);
  std::string block = state.spec->block;
  archive(block);
  transfer_contents(archive, state);
}

ShardState read_snapshot(const std::string& model_name, const ByteSource& source) {
  Archive archive(source);
  Lineage lineage;
  transfer_lineage(archive, lineage);
  std::string block;
  archive(block);
  try {
    ShardState state(stored_model_spec(model_name, block), lineage);
    transfer_contents(archive, state);
    return state;
  } catch (const SettingsError& error) {
    throw DamagedState(fmt::format("its settings cannot be used: {}", error.what()));
  }
}

Lineage read_snapshot_lineage(const ByteSource& source) {
  Archive archive(source);
  Lineage lineage;
  transfer_lineage(archive, lineage);
  return lineage;
}

}  // namespace freshet::engine
