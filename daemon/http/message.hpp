#pragma once

#include <functional>
#include <string>

#include "online_models/core/request.hpp"

/// HTTP as the API sees it, with no sockets.
namespace freshet::http {

/// Set when one instance asks another about a single shard.
constexpr const char* kShardHeader = "Freshet-Shard";

struct Message {
  std::string method = "GET";
  std::string target;
  std::string body{};
  std::string host{};
  std::string origin{};
  std::string authorization{};
  std::string shard{};
};

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers{};
};

Response json_response(const Json& body, int status = 200);
/// An application/problem+json answer.
Response problem_response(int status, std::string_view detail);
/// What a failed answer says.
std::string detail_of(const Response& response);

/// An answer, or the work that gives one. That work never throws.
struct Reply {
  enum class Work { none, waits, computes };

  Reply(Response ready) : response(std::move(ready)) {}
  Reply(Work kind, std::function<Response()> work) : needs(kind), finish(std::move(work)) {}

  Response get() { return needs == Work::none ? std::move(response) : finish(); }

  Response response;
  Work needs = Work::none;
  std::function<Response()> finish;
  std::uint64_t memory_bytes = 0;    ///< What that work may take, if it is much.
  std::string_view route = "other";  ///< For metrics: one of a fixed set.
};

/// A path and query, decoded.
struct Target {
  /// Throws BadRequest.
  explicit Target(std::string_view target);

  std::vector<std::string> segments;
  Request::Parameters parameters;
};

/// For a path segment or a parameter.
std::string percent_encoded(std::string_view text);
std::string with_query(std::string path, const Request::Parameters& parameters);

}  // namespace freshet::http
