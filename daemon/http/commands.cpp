// The kinds' own commands, and erasure.

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/erasure_log.hpp"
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
  const engine::RunningModel& model = *call.model;
  const std::size_t limit =
      std::min(engine::inbox::kLargestRecordBytes,
               call.service.log().record_limit(model.topics.inbox) - engine::journal::kRecordOverheadBytes);
  std::deque<std::string> texts;
  std::vector<stream::Outgoing> records;
  for (const auto& [id, body] : bodies.items()) {
    const auto command = engine::commands::Describe::of(spec, id, body);
    std::ignore = command.for_kind(*model.spec->kind);
    const std::string& record = texts.emplace_back(engine::commands::encode(command));
    if (record.size() > limit)
      throw BadRequest(fmt::format("a command may take at most {} bytes", limit), 413);
    if (spec.id_is_key) {
      records.push_back({call.shard_of(id).id().number, "", record});
    } else {
      std::ranges::copy(model.to_every_shard(record), std::back_inserter(records));
    }
  }
  Delivery delivery(call, model);
  delivery.send(records);
  return command_response(std::move(done), delivery.await_commands());
}

/// An erasure that cannot be completed must not look as if it had been.
void require_right_to_trim(stream::Log& log, const engine::RunningModel& model) try {
  log.check_trim(model.topics.inbox);
} catch (const stream::LogRefusal& refusal) {
  throw BadRequest(
      fmt::format(
          "the models forget the user, but the id stays in {}.* until Freshet may delete records there: {}",
          model.topics.group, refusal.what()),
      409);
}

Response erase_user(const Call& call) {
  engine::commands::require_valid_id(call.id);
  const engine::Service& service = call.service;
  if (service.models().empty()) throw BadRequest("waiting for the log", 503);
  bool applied = call.arguments.flag("wait", true);
  const auto command = engine::record_erasure(service.log(), service.options(), service.specs(), call.id);
  std::vector<Delivery> deliveries;
  Json names = Json::array();
  for (const engine::RunningModel& model : service.models()) {
    if (!model.spec->has_users()) continue;
    // To every shard: one that is about to split still holds users of the others.
    deliveries.emplace_back(call, model).send_to_every_shard(command);
    names.push_back(model.spec->name);
  }
  for (const Delivery& delivery : deliveries) applied = applied && delivery.await_commands();
  for (const engine::RunningModel& model : service.models()) {
    if (model.spec->has_users()) require_right_to_trim(service.log(), model);
  }
  return command_response({{"user", call.id}, {"models", names}}, applied);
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
