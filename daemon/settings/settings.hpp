#pragma once

#include <set>

#include "daemon/engine/options.hpp"
#include "daemon/engine/spec/model_spec.hpp"
#include "stream/kafka/kafka_log.hpp"

namespace freshet::settings {

struct HttpSettings {
  std::string host;
  std::uint16_t port = 0;
  std::string admin_token;
  std::string read_token;
  std::vector<std::string> allowed_hosts;
  std::uint64_t max_body_bytes = 0;
  std::uint64_t request_bytes = 0;  ///< The memory for all large requests and answers.
  std::uint64_t reader_bytes = 0;   ///< What reading a topic takes of that.
  std::size_t max_connections = 0;
  std::int64_t timeout_ms = 0;

  /// Where the daemon answers. If it listens on every address, `any_host` stands for them.
  [[nodiscard]] std::string url(const std::string& any_host = "127.0.0.1") const;
};

struct Settings {
  engine::Options engine;
  stream::KafkaSettings kafka;  ///< Without brokers, the log is the embedded one.
  HttpSettings http;
  bool json_log = false;
  std::string log_level;
  std::vector<engine::SpecPointer> models;
  std::set<std::string>
      unreplicated;  ///< The models of which this instance holds only the shards that it owns.

  /// Throws SettingsError if there is none of that name.
  [[nodiscard]] const engine::SpecPointer& model(std::string_view name) const;
};

/// Throws SettingsError.
Settings read_settings(const Json& document);

}  // namespace freshet::settings
