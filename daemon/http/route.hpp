#pragma once

#include "daemon/engine/service.hpp"
#include "daemon/http/access.hpp"
#include "daemon/http/message.hpp"
#include "daemon/http/peers.hpp"

namespace freshet::http {

/// A request that has been matched to a route. Copies are cheap, so deferred work takes one.
struct Call {
  const engine::Service& service;
  Peers& peers;
  std::shared_ptr<const Message> message;
  const engine::RunningModel* model;  ///< For the routes under a model.
  std::string id;                     ///< What stood for {id} in the path.
  Request arguments;                  ///< The parameters, and the body unless the route reads that itself.

  /// The shard that another instance is asking about.
  [[nodiscard]] const engine::Shard* named_shard() const;
  [[nodiscard]] const engine::Shard& shard_of(std::string_view key) const;
};

/// Handlers throw BadRequest, LogError or Unreachable, and so may their deferred work.
struct Route {
  enum class Body { none, arguments, events, commands };

  std::string method;
  std::string path;  ///< Whole, or below /v1/models/NAME/ until it is given a model. It may hold {id}.
  Right right;
  std::string summary;
  std::function<Reply(const Call&)> handle;
  std::vector<Parameter> parameters{};
  Body body = Body::none;
  std::string example{};  ///< Arguments, as a JSON object.

  std::string name{};  ///< The path without the model's name, for metrics.
  engine::SpecPointer model{};
};

/// Wraps a handler that blocks, so that it runs off the connections' threads.
inline std::function<Reply(const Call&)> waiting(std::function<Response(const Call&)> handler) {
  return [handler = std::move(handler)](const Call& call) {
    return Reply(Reply::Work::waits, [&handler, call] { return handler(call); });
  };
}

/// Each file of handlers lists its own routes. These are below a model.
std::vector<Route> query_routes(const Kind& kind);
std::vector<Route> event_routes(const Kind& kind);
std::vector<Route> command_routes(const Kind& kind);
std::vector<Route> record_routes(const settings::HttpSettings& settings);
std::vector<Route> snapshot_routes();
std::vector<Route> relearning_routes();
/// These are whole paths.
std::vector<Route> user_routes();
std::vector<Route> instance_routes();

/// A shard's figures and its progress with the inbox, from here or from its owner. It may block.
Json figures_of(const Call& call, const engine::Shard& shard);

/// The OpenAPI description.
Json describe_routes(const std::vector<Route>& routes);

}  // namespace freshet::http
