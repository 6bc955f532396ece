// Snapshots, rollback, rebuilding and resuming.

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "daemon/http/delivery.hpp"

namespace freshet::http {
namespace {

/// These move whole states.
constexpr std::chrono::seconds kLongWaitLimit{600};

engine::Catalog catalog_of(const engine::Shard& shard) {
  return shard.context().snapshots.read_catalog(shard.context().shard);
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
    std::ranges::transform(catalog_of(shard), std::back_inserter(snapshots), describe_snapshot);
  }
  return json_response({{"snapshots", snapshots}});
}

Response order_all(const Call& call, const Json& order, Json done) {
  const std::string record = engine::inbox::encode_order(order);
  return give_orders(call, to_every_shard(*call.model, record), std::move(done), kLongWaitLimit);
}

Response save_snapshot(const Call& call) {
  const std::int64_t id = engine::wall_clock_ms();
  const auto deadline = std::chrono::steady_clock::now() + kLongWaitLimit;
  const auto failures = [](const engine::Shard& shard) { return shard.context().status().snapshot_failures; };
  std::vector<std::uint64_t> failures_before;
  std::ranges::transform(call.model->shards, std::back_inserter(failures_before), failures);
  if (Response ordered = order_all(call, {{"op", "snapshot"}, {"id", id}}, {{"id", id}});
      ordered.status != 200)
    return ordered;
  Json snapshots = Json::array();
  for (const engine::Shard& shard : call.model->shards) {
    for (std::chrono::milliseconds pause{10};; pause = std::min(2 * pause, std::chrono::milliseconds(500))) {
      std::this_thread::sleep_for(pause);
      const engine::Catalog catalog = catalog_of(shard);
      if (const engine::Manifest* found = engine::find_snapshot(catalog, id);
          found != nullptr && found->id == id) {
        snapshots.push_back(describe_snapshot(*found));
        break;
      }
      if (failures(shard) > failures_before[shard.context().shard] || shard.context().stopping ||
          std::chrono::steady_clock::now() > deadline) {
        throw BadRequest(shard.context().label + ": the snapshot was not written; its owner's log says why",
                         503);
      }
    }
  }
  return json_response({{"id", id}, {"applied", true}, {"snapshots", snapshots}});
}

Response restore_snapshot(const Call& call) {
  const std::int64_t id = Request({{"id", call.id}}).integer("id", 0, 0, INT64_MAX);
  bool listed = false;
  for (const engine::Shard& shard : call.model->shards) {
    const engine::Catalog catalog = catalog_of(shard);
    const engine::Manifest* found = engine::find_snapshot(catalog, id);
    if (found == nullptr)
      throw BadRequest(
          fmt::format("{} has no snapshot {}; see 'freshet snapshot list'", shard.context().label, id), 404);
    listed = listed || found->id == id;
  }
  if (!listed) throw BadRequest(fmt::format("there is no snapshot {}", id), 404);
  return order_all(call, {{"op", "restore"}, {"id", id}, {"relearn", call.arguments.flag("relearn", false)}},
                   {{"id", id}});
}

std::string start_or_end(const std::string& from) {
  if (from != "start" && from != "end") throw BadRequest("'from' must be start or end");
  return from;
}

Response rebuild_model(const Call& call) {
  const std::string from = start_or_end(call.arguments.text("from").value_or("start"));
  return order_all(call,
                   {{"op", "rebuild"},
                    {"from", from},
                    {"force", call.arguments.flag("force", false)},
                    {"block", call.model->spec->block}},
                   {{"from", from}});
}

Response resume_model(const Call& call) {
  const std::string from = start_or_end(call.arguments.required_text("from"));
  return order_all(call, {{"op", "resume"}, {"from", from}}, {{"from", from}});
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
       "rebuild",
       Right::admin,
       "Forget all but the erasures, and learn anew under this instance's settings",
       waiting(rebuild_model),
       {{"from", Type::text, "Read the input from its 'start' (the default) or its 'end'."},
        {"force", Type::flag, "Go ahead though some posted events are no longer in the log."},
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
