#include "daemon/http/delivery.hpp"

#include <nlohmann/json.hpp>

#include "daemon/http/client.hpp"

namespace freshet::http {
namespace {

using std::chrono::steady_clock;

bool await_elsewhere(const Call& call, const engine::Shard& shard, std::int64_t offset,
                     steady_clock::time_point deadline) {
  for (; steady_clock::now() < deadline && !shard.stopping();
       std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      if (figures_of(call, shard).at("inbox_done") > offset) return true;
    } catch (const std::runtime_error&) {
      continue;  // The records are safe in the log, and the shard will have an owner again.
    }
  }
  return false;
}

}  // namespace

void Delivery::send(std::span<const stream::Outgoing> records) {
  if (records.empty()) return;
  for (const stream::Outgoing& record : records) ++by_shard_[record.partition].count;
  for (const auto& [shard, offset] : call_.service.log().append(model_.topics.inbox, records))
    model_.last_posted[shard] = by_shard_[shard].last = offset;
}

void Delivery::send_to_every_shard(const engine::commands::Any& command) {
  const std::string record = engine::commands::encode(command);
  send(model_.to_every_shard(record));
}

bool Delivery::await(steady_clock::time_point deadline) const {
  return std::ranges::all_of(by_shard_, [&](const auto& entry) {
    const engine::Shard& shard = model_.shards[entry.first];
    return shard.held() ? shard.status_board().await_inbox(entry.second.last, deadline)
                        : await_elsewhere(call_, shard, entry.second.last, deadline);
  });
}

bool Delivery::await_commands(std::chrono::seconds limit) const {
  if (!waits_for_commands_ || !await(steady_clock::now() + limit)) return false;
  for (const auto& [shard, offsets] : by_shard_) {
    const Json figures = figures_of(call_, model_.shards[shard]);
    for (const auto& [offset, reason] : figures.at("refusals").get<std::map<std::int64_t, std::string>>()) {
      if (offset > offsets.last - offsets.count && offset <= offsets.last) throw BadRequest(reason, 409);
    }
  }
  return true;
}

Response command_response(Json done, bool applied) {
  done["applied"] = applied;
  return json_response(done, applied ? 200 : 202);
}

engine::ReadFrom start_or_end(const std::string& from) {
  if (from != "start" && from != "end") throw BadRequest("'from' must be start or end");
  return from == "start" ? engine::ReadFrom::start : engine::ReadFrom::end;
}

Parameter wait_parameter(bool by_default) {
  return {
      "wait", Parameter::Type::flag,
      fmt::format(
          "Answer only once this instance's answers reflect it, or with 202 after a time limit. Default {}.",
          by_default)};
}

}  // namespace freshet::http
