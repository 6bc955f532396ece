// Snapshots, rollback and resuming.

#include <nlohmann/json.hpp>

#include "daemon/http/delivery.hpp"

namespace freshet::http {
namespace {

engine::Manifests manifests_of(const engine::Shard& shard) {
  return shard.storage().snapshots.read_manifests(shard.id().number);
}

Json describe_snapshot(const engine::Manifest& manifest) {
  return {{"id", manifest.id},
          {"shard", manifest.lineage.shard},
          {"generation", manifest.lineage.generation},
          {"events", manifest.events},
          {"bytes", manifest.bytes},
          {"saved", manifest.saved != 0}};
}

Response list_snapshots(const Call& call) {
  Json snapshots = Json::array();
  for (const engine::Shard& shard : call.model->shards) {
    std::ranges::transform(manifests_of(shard), std::back_inserter(snapshots), describe_snapshot);
  }
  return json_response({{"snapshots", snapshots}});
}

Response command_all(const Call& call, const engine::commands::Any& command, Json done) {
  Delivery delivery(call, *call.model);
  delivery.send_to_every_shard(command);
  return command_response(std::move(done), delivery.await_commands(kLongWaitLimit));
}

/// The first saved snapshot that followed the command at `offset`, which it may share with other requests.
engine::Manifest await_snapshot(const Call& call, const engine::Shard& shard, std::int64_t id,
                                std::int64_t offset) {
  using std::chrono::milliseconds;
  constexpr double kVisibleWithinSeconds = 5;  // Of its commit.
  engine::Stopwatch since_saving;
  const auto deadline = std::chrono::steady_clock::now() + kLongWaitLimit;
  for (milliseconds pause{10}; since_saving.seconds() < kVisibleWithinSeconds && !shard.stopping() &&
                               std::chrono::steady_clock::now() < deadline;
       pause = std::min(2 * pause, milliseconds(500))) {
    std::this_thread::sleep_for(pause);
    for (const engine::Manifest& manifest : manifests_of(shard)) {
      if (manifest.saved != 0 && manifest.id >= id && manifest.inbox_offset > offset) return manifest;
    }
    if (figures_of(call, shard).value("saving", true)) since_saving = {};
  }
  throw BadRequest(shard.id().label + ": the snapshot was not written; its owner's log says why", 503);
}

Response save_snapshot(const Call& call) {
  const std::int64_t asked_ms = engine::wall_clock_ms();
  Delivery delivery(call, *call.model);
  delivery.send_to_every_shard(engine::commands::SaveSnapshot{asked_ms});
  if (!delivery.await_commands(kLongWaitLimit)) return command_response({{"id", asked_ms}}, false);
  std::int64_t id = asked_ms;
  Json snapshots = Json::array();
  for (const engine::Shard& shard : call.model->shards) {
    const engine::Manifest saved = await_snapshot(call, shard, asked_ms, delivery.offset(shard.id().number));
    id = std::max(id, saved.id);
    snapshots.push_back(describe_snapshot(saved));
  }
  return command_response({{"id", id}, {"snapshots", snapshots}}, true);
}

Response restore_snapshot(const Call& call) {
  const std::int64_t id = Request({{"id", call.id}}).integer("id", 0, 0, INT64_MAX);
  bool listed = false;
  for (const engine::Shard& shard : call.model->shards) {
    const engine::Manifests manifests = manifests_of(shard);
    const engine::Manifest* found = engine::find_snapshot(manifests, id);
    if (found == nullptr)
      throw BadRequest(
          fmt::format("{} has no snapshot {}; see 'freshet snapshot list'", shard.id().label, id), 404);
    listed = listed || found->id == id;
  }
  if (!listed) throw BadRequest(fmt::format("there is no snapshot {}", id), 404);
  return command_all(call, engine::commands::Restore{id, call.arguments.flag("relearn", false)},
                     {{"id", id}});
}

Response resume_model(const Call& call) {
  const std::string from = call.arguments.required_text("from");
  return command_all(call, engine::commands::Resume{start_or_end(from)}, {{"from", from}});
}

}  // namespace

std::vector<Route> snapshot_routes() {
  using Type = Parameter::Type;
  const Parameter wait = wait_parameter(true);
  return {
      {"GET", "snapshots", Right::read, "The snapshots that are kept", waiting(list_snapshots)},
      {"POST", "snapshots", Right::admin, "Save a snapshot now", waiting(save_snapshot), {wait}},
      {"POST",
       "snapshots/{id}/restore",
       Right::admin,
       "Roll back to a snapshot",
       waiting(restore_snapshot),
       {{"relearn", Type::flag,
         "Learn and publish the events since the snapshot again, instead of leaving them out."},
        wait}},
      {"POST",
       "resume",
       Right::admin,
       "Go on after input was lost",
       waiting(resume_model),
       {{"from", Type::text, "Read the affected partitions from their 'start' or their 'end'.", true}, wait},
       Route::Body::none,
       R"({"from":"start"})"}};
}

}  // namespace freshet::http
