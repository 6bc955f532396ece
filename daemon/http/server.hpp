#pragma once

#include "daemon/http/api.hpp"

namespace freshet::http {

/// Throws SettingsError if other machines could connect, and there is no token.
void require_token_off_loopback(const settings::HttpSettings& settings);

/// Serves the API over HTTP/1.1, with bounds on connections, sizes, times and queued work.
class Server {
 public:
  /// Binds the address. Throws SettingsError or runtime_error.
  explicit Server(settings::HttpSettings settings);
  ~Server();

  [[nodiscard]] std::uint16_t port() const;
  /// Both must outlive `stop`.
  void start(const Api& api, metrics::Metrics& metrics);
  /// Finishes the work under way, sends its answers, and closes every connection.
  void stop();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace freshet::http
