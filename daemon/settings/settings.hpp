#pragma once

#include <map>
#include <set>

#include "daemon/engine/model_spec.hpp"
#include "daemon/engine/options.hpp"

namespace freshet::settings {

struct HttpSettings {
  std::string host;
  std::uint16_t port = 0;
  std::string admin_token;
  std::string read_token;
  std::vector<std::string> allowed_hosts;
  std::uint64_t max_body_bytes = 0;
  std::size_t max_connections = 0;
  std::int64_t timeout_ms = 0;
};

struct Settings {
  engine::Options engine;
  std::string brokers;  ///< Empty for the embedded log.
  std::map<std::string, std::string> kafka_properties;
  HttpSettings http;
  bool json_log = false;
  std::string log_level;
  std::vector<engine::SpecPointer> models;
  std::set<std::string>
      unreplicated;  ///< The models of which this instance holds only the shards that it owns.

  /// Throws SettingsError if there is none of that name.
  [[nodiscard]] const engine::SpecPointer& model(std::string_view name) const;
  /// Where a daemon with these settings answers on this machine.
  [[nodiscard]] std::string local_url() const;
};

/// Throws SettingsError.
Settings read_settings(const Json& document);

}  // namespace freshet::settings
