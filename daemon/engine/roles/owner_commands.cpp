// How an owner carries out the orders in its inbox.

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "daemon/engine/input/cursors.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "daemon/engine/roles/owner.hpp"
#include "daemon/engine/snapshots/generations.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine {
namespace {

/// As many as there may be requests that wait to hear of theirs.
constexpr std::size_t kKeptRefusals = 32;

std::int64_t snapshot_id_in(const Request& order) {
  return order.integer("id", 0, 0, std::numeric_limits<std::int64_t>::max());
}

ReadFrom read_from_in(const Request& order) {
  return order.text("from") == "end" ? ReadFrom::end : ReadFrom::start;
}

}  // namespace

void Owner::obey(const Arrival& arrival) {
  const auto refuse = [&](const std::string& reason) {
    spdlog::error("{}: refused a command: {}", context_.label, reason);
    const std::scoped_lock lock(context_.lock);
    transaction_->learner().reject(arrival, "command", reason);
    auto& refusals = context_.state->progress.refusals;
    refusals[arrival.offset] = reason;
    if (refusals.size() > kKeptRefusals) refusals.erase(refusals.begin());
  };
  try {
    const Json order = Json::parse(arrival.original.substr(1), nullptr, false);
    if (!order.is_object()) throw BadRequest("it is not a JSON object");
    carry_out(arrival, order);
  } catch (const BadRequest& refusal) {
    refuse(refusal.what());
  } catch (const SettingsError& refusal) {
    refuse(refusal.what());
  }
  guard_.leave();
}

void Owner::carry_out(const Arrival& arrival, const Json& order) {
  const Request fields({}, order);
  const std::string op = fields.required_text("op");
  Progress& progress = context_.state->progress;
  std::unique_lock lock(context_.lock);
  if (op == "put" || op == "delete" || op == "erase") {
    if (!guard_.enter(arrival)) throw BadRequest("learning stopped three times in a row at this command");
    if (op != "erase") return transaction_->learner().command(arrival.original.substr(1));
    const std::string key = fields.required_text("key");
    inbox::require_valid_id(key);
    // A producer whose clock is ahead must not get an event past the erasure.
    return transaction_->learner().erase(
        key, {std::max(arrival.record_ms, progress.newest_record_ms), arrival.offset});
  }
  if (arrival.offset < progress.orders_done) return;
  // What came before is committed first, so that a restart is in one transaction with its order's offset.
  progress.inbox_next = arrival.offset;
  lock.unlock();
  commit();
  if (op == "restore" || op == "rebuild") snapshotter_.settle(*transaction_);
  lock.lock();
  transaction_->learner();
  progress.inbox_next = progress.orders_done = arrival.offset + 1;
  lock.unlock();
  administer(op, fields);
}

void Owner::administer(const std::string& op, const Request& order) {
  ShardState& state = *context_.state;
  if (op == "settings") {
    const SpecPointer before = state.spec;
    const std::scoped_lock lock(context_.lock);
    transaction_->learner().settings(order.required_text("block"));
    inputs_outdated_ = state.spec->fingerprint != before->fingerprint;
    if (inputs_outdated_) spdlog::info("{}: going on with changed settings", context_.label);
  } else if (op == "snapshot") {
    snapshotter_.request_saved(snapshot_id_in(order));
  } else if (op == "resume") {
    Progress mended = state.progress;
    mend_cursors(context_, read_from_in(order), mended);
    inputs_outdated_ = true;
    const std::scoped_lock lock(context_.lock);
    state.progress = std::move(mended);
  } else if (op == "restore") {
    const Manifest* snapshot = find_snapshot(snapshotter_.catalog(), snapshot_id_in(order));
    if (snapshot == nullptr) throw BadRequest("there is no such snapshot");
    spdlog::warn("{}: rolling back to the snapshot {}", context_.label, snapshot->id);
    restart_with(rolled_back(context_, *snapshot, order.flag("relearn", false)));
  } else if (op == "rebuild") {
    SpecPointer spec = stored_model_spec(state.spec->name, order.required_text("block"));
    restart_with(rebuilt(context_, std::move(spec), read_from_in(order), order.flag("force", false)));
    spdlog::warn("{}: rebuilding from nothing", context_.label);
  } else {
    throw BadRequest(fmt::format("'{}' is not a known command", op));
  }
}

void Owner::restart_with(ShardState state) {
  std::vector<ShardState> states;
  states.push_back(std::move(state));
  begin(std::move(states));
}

}  // namespace freshet::engine
