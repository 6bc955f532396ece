#pragma once

#include "daemon/engine/service.hpp"
#include "daemon/http/message.hpp"

namespace freshet::http {

/// Passes requests to other instances. Thread-safe; it blocks, and throws Unreachable or LogError.
class Peers {
 public:
  explicit Peers(const engine::Service& service) : service_(service) {}

  /// Asks a shard's owner to answer for that shard alone.
  Response ask_owner(const engine::Shard& shard, Message request);
  static Response ask(const std::string& url, const Message& request, std::chrono::milliseconds timeout);

 private:
  std::vector<std::string> owners_of(const engine::ShardId& shard, bool look_again);

  const engine::Service& service_;
  std::mutex mutex_;
  std::vector<engine::Instance> instances_;
  engine::Stopwatch since_looking_;
};

/// The error for a shard whose state is not ready here.
BadRequest unavailable(const engine::Shard& shard);

}  // namespace freshet::http
