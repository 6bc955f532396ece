#include "daemon/http/peers.hpp"

#include <spdlog/spdlog.h>

#include "daemon/http/client.hpp"

namespace freshet::http {

BadRequest unavailable(const engine::Shard& shard) {
  const std::string problem = shard.held() ? shard.context().status().problem : "held by another instance";
  return BadRequest(fmt::format("{}: {}", shard.context().label, problem.empty() ? "recovering" : problem),
                    503);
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

std::string Peers::owner_of(const stream::Partition& journal, bool look_again) {
  constexpr double kTrustSeconds = 2;
  constexpr double kLeastSeconds = 0.05;
  const std::scoped_lock lock(mutex_);
  if (instances_.empty() || since_looking_.seconds() > (look_again ? kLeastSeconds : kTrustSeconds)) {
    instances_ = service_.instances();
    since_looking_ = {};
  }
  for (const engine::Instance& instance : instances_) {
    if (std::ranges::count(instance.journals, journal) > 0) return instance.url;
  }
  throw Unreachable(fmt::format("no instance owns {}/{} just now", journal.topic, journal.number));
}

Response Peers::ask_owner(const engine::Shard& shard, Message request) {
  constexpr std::chrono::seconds kPatience{20};
  request.shard = std::to_string(shard.context().shard);
  if (request.method == "HEAD") request.method = "GET";
  try {
    Response response = ask(owner_of(shard.context().journal, false), request, kPatience);
    if (response.status != 503) return response;
  } catch (const Unreachable& error) {
    spdlog::debug("{}; the shard may have moved", error.what());
  }
  return ask(owner_of(shard.context().journal, true), request, kPatience);
}

}  // namespace freshet::http
