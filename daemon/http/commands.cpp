// The kinds' own commands, and erasure.

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "daemon/http/arguments.hpp"
#include "daemon/http/delivery.hpp"

namespace freshet::http {
namespace {

constexpr std::size_t kMostCommands = 100'000;

/// `bodies` holds each id's arguments.
Response send_commands(const Call& call, const CommandSpec& spec, const Json& bodies, Json done) {
  if (bodies.size() > kMostCommands)
    throw BadRequest(fmt::format("at most {} may be sent at once", kMostCommands), 413);
  std::deque<std::string> orders;
  std::vector<stream::Outgoing> records;
  for (const auto& [id, body] : bodies.items()) {
    const Json order = engine::inbox::order_for(spec, id, body);
    engine::inbox::command_in(order, *call.model->spec->kind);
    const std::string& record = orders.emplace_back(engine::inbox::encode_order(order));
    if (spec.id_is_key) {
      records.push_back({call.shard_of(id).context().shard, "", record});
    } else {
      std::ranges::copy(to_every_shard(*call.model, record), std::back_inserter(records));
    }
  }
  return give_orders(call, records, std::move(done));
}

Response erase_user(const Call& call) {
  engine::inbox::require_valid_id(call.id);
  if (call.service.models().empty()) throw BadRequest("waiting for the log", 503);
  bool applied = call.arguments.flag("wait", true);
  const std::string order = engine::inbox::encode_order({{"op", "erase"}, {"key", call.id}});
  std::vector<Delivery> deliveries;
  Json names = Json::array();
  for (const auto& model : call.service.models()) {
    if (model->spec->kind->fields.key.name != "user") continue;
    // To every shard: one that is about to split still holds users of the others.
    deliveries.emplace_back(call, *model, to_every_shard(*model, order));
    names.push_back(model->spec->name);
  }
  const auto deadline = std::chrono::steady_clock::now() + kWaitLimit;
  for (const Delivery& delivery : deliveries) {
    applied = applied && delivery.await(deadline);
    if (applied) delivery.require_obeyed();
  }
  return json_response({{"user", call.id}, {"models", names}, {"applied", applied}}, applied ? 200 : 202);
}

}  // namespace

std::vector<Route> command_routes(const Kind& kind) {
  std::vector<Route> routes;
  for (const CommandSpec& spec : kind.commands) {
    const auto one = [&spec](const Call& call) {
      refuse_unknown_arguments(Request(call.arguments.parameters()),
                               {wait_parameter(true)});  // The rest go in the body.
      return send_commands(call, spec, Json::object({{call.id, call.arguments.body()}}), {{"id", call.id}});
    };
    const auto many = [&spec](const Call& call) {
      const Json bodies = parse_body(call.message->body);
      return send_commands(call, spec, bodies, {{"count", bodies.size()}});
    };
    std::vector<Parameter> parameters = spec.parameters;
    parameters.push_back(wait_parameter(true));
    routes.push_back({spec.remove ? "DELETE" : "PUT", spec.collection + "/{id}", Right::admin, spec.summary,
                      waiting(one), parameters, spec.remove ? Route::Body::none : Route::Body::arguments,
                      spec.example});
    if (spec.remove) continue;
    routes.push_back({"PUT",
                      spec.collection,
                      Right::admin,
                      "The same for many at once: an object with a body for each id",
                      waiting(many),
                      {wait_parameter(true)},
                      Route::Body::commands,
                      fmt::format(R"({{"example":{}}})", spec.example)});
  }
  return routes;
}

std::vector<Route> user_routes() {
  return {{"DELETE",
           "/v1/users/{id}",
           Right::admin,
           "Erase a user from every model, for good",
           waiting(erase_user),
           {wait_parameter(true)}}};
}

}  // namespace freshet::http
