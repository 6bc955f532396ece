#include "daemon/settings/settings.hpp"

#include <fmt/format.h>

#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "daemon/settings/memory_budget.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::settings {
namespace {

/// A value, or {"file": path} or {"env": name}. No message repeats the value.
std::string read_secret(const Json& given, const std::string& path) {
  if (given.is_null()) return "";
  if (given.is_string()) return given;
  if (given.is_primitive()) return given.dump();
  SettingsReader reader(given, path);
  const std::string file = reader.text("file", "");
  const std::string variable = reader.text("env", "");
  reader.finish();
  if (file.empty() == variable.empty()) throw SettingsError(path + R"(: give either "file" or "env")");
  std::string secret;
  if (file.empty()) {
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr) reader.fail("env", fmt::format("the variable {} is not set", variable));
    secret = value;
  } else if (std::ifstream stream(file); !std::getline(stream, secret, '\0')) {
    reader.fail("file", fmt::format("cannot read anything from {}", file));
  }
  if (!file.empty()) secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

void read_kafka(SettingsReader reader, Settings& settings) {
  settings.kafka.brokers = fmt::to_string(fmt::join(reader.texts("brokers", {}), ","));
  const SettingsReader properties(reader.any("properties"), reader.path_of("properties"));
  for (const auto& [name, value] : properties.resolved().items()) {
    const std::string& text = settings.kafka.properties[name] = read_secret(value, properties.path_of(name));
    if (const auto problem = stream::refuse_kafka_property(name, text)) properties.fail(name, *problem);
  }
  reader.finish();
}

void read_listen(SettingsReader& reader, HttpSettings& http) {
  const std::string listen = reader.text("listen", "127.0.0.1:8790");
  const std::size_t colon = listen.rfind(':');
  const char* const end = listen.data() + listen.size();
  const auto parsed = std::from_chars(listen.data() + (colon + 1), end, http.port);
  if (colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end) {
    reader.fail("listen", fmt::format("expected ADDRESS:PORT, such as 127.0.0.1:8790, got '{}'", listen));
  }
  http.host = colon == 0 ? "0.0.0.0" : listen.substr(0, colon);
  std::erase_if(http.host, [](char c) { return c == '[' || c == ']'; });
}

void read_http(SettingsReader reader, HttpSettings& http) {
  http.admin_token = read_secret(reader.any("admin_token"), reader.path_of("admin_token"));
  http.read_token = read_secret(reader.any("read_token"), reader.path_of("read_token"));
  if (!http.read_token.empty() && http.read_token == http.admin_token) {
    reader.fail("read_token", "must differ from the admin token");
  }
  http.allowed_hosts = reader.texts("allowed_hosts", {});
  http.max_body_bytes = reader.bytes("max_body", std::uint64_t{32} << 20, 1024);
  http.max_connections = static_cast<std::size_t>(reader.integer("max_connections", 1024, 1, 1'000'000));
  http.timeout_ms = reader.duration_ms("timeout", "30s", "100ms", "1h");
  reader.finish();
}

void read_snapshots(SettingsReader reader, engine::SnapshotPolicy& policy) {
  policy.keep = static_cast<std::size_t>(reader.integer("keep", 3, 2, 100));
  policy.interval_ms = reader.duration_ms("interval", "1h", "100ms", "30d");
  policy.erase_within_ms = reader.duration_ms("erase_within", "24h", "1s", "30d");
  reader.finish();
}

void read_models(SettingsReader& top, Settings& settings) {
  const bool replicate = top.flag("replicate", true);
  Json blocks = SettingsReader(top.any("models"), "models").resolved();
  for (auto block = blocks.begin(); block != blocks.end();)
    block = block->is_null() ? blocks.erase(block) : ++block;
  if (blocks.empty()) top.fail("models", "there is no model to run");
  for (const auto& [name, block] : blocks.items()) {
    settings.models.push_back(engine::read_model_spec(name, block));
    if (!SettingsReader(block, "models." + name).flag("replicate", replicate))
      settings.unreplicated.insert(name);
  }
}

void share_out_memory(Settings& settings) {
  std::size_t shards = 0;
  for (const engine::SpecPointer& spec : settings.models) shards += static_cast<std::size_t>(spec->shards);
  const MemoryBudget budget(available_memory_bytes(), settings.models.size(), shards,
                            settings.http.max_body_bytes);
  settings.engine.memory = budget.models;
  settings.kafka.queue_bytes = budget.queue_bytes;
  settings.http.request_bytes = budget.request_bytes;
  settings.http.reader_bytes = settings.engine.has_topics ? budget.queue_bytes / 3 * 2 : 0;
}

}  // namespace

const engine::SpecPointer& Settings::model(std::string_view name) const {
  std::vector<std::string> names;
  for (const engine::SpecPointer& spec : models) {
    if (spec->name == name) return spec;
    names.push_back(spec->name);
  }
  throw SettingsError(fmt::format("there is no model '{}'{}", name, suggestion(name, names)));
}

std::string HttpSettings::url(const std::string& any_host) const {
  const std::string& name = host == "0.0.0.0" || host == "::" ? any_host : host;
  return fmt::format("http://{}:{}", name.find(':') == std::string::npos ? name : "[" + name + "]", port);
}

Settings read_settings(const Json& document) {
  Settings settings;
  SettingsReader top(document, "");
  engine::Options& engine = settings.engine;
  engine.name = top.text("name", "freshet");
  engine::require_plain_name(engine.name, "name", true);
  engine.data_dir = top.text("data_dir", "freshet-data");
  if (engine.data_dir.empty()) top.fail("data_dir", "must not be empty");
  const bool read_from_stated = top.has("read_from");
  const auto read_from = static_cast<engine::ReadFrom>(top.choice("read_from", {"start", "end"}));
  if (read_from_stated) engine.read_from = read_from;
  engine.change_topics = top.flag("change_topics", false);
  read_listen(top, settings.http);
  read_kafka({top.any("kafka"), "kafka"}, settings);
  engine.has_topics = !settings.kafka.brokers.empty();
  read_http({top.any("http"), "http"}, settings.http);
  read_snapshots({top.any("snapshots"), "snapshots"}, engine.snapshots);

  SettingsReader cluster(top.any("cluster"), "cluster");
  engine.url = cluster.text("url", "");
  engine.session_timeout_ms = cluster.duration_ms("session_timeout", "6s", "1s", "5m");
  cluster.finish();

  SettingsReader log(top.any("log"), "log");
  settings.json_log = log.choice("format", {"text", "json"}) == 1;
  log.choice("level", {"info", "debug", "warning", "error"});
  settings.log_level = log.text("level", "");
  log.finish();

  top.any("models");
  top.any("replicate");
  top.finish();
  read_models(top, settings);
  share_out_memory(settings);
  return settings;
}

}  // namespace freshet::settings
