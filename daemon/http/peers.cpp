#include "daemon/http/peers.hpp"

#include "daemon/http/client.hpp"

namespace freshet::http {

BadRequest unavailable(const engine::Shard& shard) {
  const std::string problem = shard.held() ? shard.status().problem : "held by another instance";
  return BadRequest(fmt::format("{}: {}", shard.id().label, problem.empty() ? "recovering" : problem), 503);
}

Response Peers::ask(const std::string& url, const Message& request, std::chrono::milliseconds timeout) {
  constexpr std::size_t kMostConnections = 64;
  thread_local std::map<std::string, Client> clients;
  if (clients.size() > kMostConnections) clients.clear();
  try {
    return clients.try_emplace(url, url).first->second.send(request, timeout);
  } catch (const std::invalid_argument& error) {
    throw Unreachable(fmt::format("an instance's cluster.url is '{}', but {}", url, error.what()));
  }
}

/// Two, the older first, while releases that the group does not weigh against each other run side by side.
std::vector<std::string> Peers::owners_of(const engine::ShardId& shard, bool look_again) {
  constexpr double kTrustSeconds = 2;
  constexpr double kLeastSeconds = 0.05;
  const std::scoped_lock lock(mutex_);
  if (instances_.empty() || since_looking_.seconds() > (look_again ? kLeastSeconds : kTrustSeconds)) {
    instances_ = service_.instances();
    since_looking_ = {};
  }
  std::vector<std::string> urls;
  for (const engine::Instance& instance : instances_) {
    if (std::ranges::count(instance.shards, shard.manifests()) > 0) urls.push_back(instance.url);
  }
  return urls;
}

Response Peers::ask_owner(const engine::Shard& shard, Message request) {
  constexpr std::chrono::seconds kPatience{20};
  request.shard = std::to_string(shard.id().number);
  if (request.method == "HEAD") request.method = "GET";
  Response response = problem_response(503, fmt::format("no instance owns {} just now", shard.id().label));
  for (const bool look_again : {false, true}) {
    for (const std::string& url : owners_of(shard.id(), look_again)) {
      try {
        response = ask(url, request, kPatience);
      } catch (const Unreachable& error) {
        response = problem_response(503, error.what());
      }
      if (response.status != 503) return response;
    }
  }
  return response;
}

}  // namespace freshet::http
