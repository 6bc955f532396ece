#pragma once

#include <chrono>
#include <memory>

#include "daemon/http/message.hpp"

namespace freshet::http {

/// A daemon cannot be reached, or broke off.
struct Unreachable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Talks to one daemon over a connection that it keeps. For one thread.
class Client {
 public:
  /// Throws invalid_argument unless `url` is http://HOST:PORT.
  explicit Client(const std::string& url);
  ~Client();

  /// Throws Unreachable. A request is never sent twice.
  Response send(const Message& request, std::chrono::milliseconds timeout);

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace freshet::http
