#include "daemon/settings/layers.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "online_models/core/settings_reader.hpp"
#include "online_models/kinds.hpp"

namespace freshet::settings {
namespace {

constexpr std::string_view kVariablePrefix = "FRESHET_";
constexpr std::string_view kPropertiesPath = "kafka.properties.";
constexpr int kDeepestSetting = 32;

/// Throws Json::parse_error, or SettingsError for what nlohmann would let pass in silence.
Json parse_settings(const std::string& text) {
  std::vector<std::set<std::string>> keys;
  const auto watch = [&keys](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestSetting) throw SettingsError("the settings are nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second) {
      throw SettingsError(fmt::format("the key {} is given twice in one object", parsed.dump()));
    }
    return true;
  };
  return Json::parse(text, watch, true, /*ignore_comments=*/true);
}

Json read_settings_file(const std::string& path) {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path))
    throw SettingsError("cannot read the settings file " + path);
  try {
    return SettingsReader(parse_settings({std::istreambuf_iterator<char>(file), {}}), path).resolved();
  } catch (const Json::exception& error) {
    // Leave out the text around the mistake, which may be a password.
    std::string message = error.what();
    message = message.substr(0, message.find("; last read")).substr(message.find(' ') + 1);
    throw SettingsError(fmt::format("{}: {}", path, message));
  }
}

/// JSON where it is JSON, and otherwise text. Secrets and names are text however they look.
Json value_of(const std::string& path, const std::string& text) {
  const bool textual =
      path.starts_with(kPropertiesPath) || path.ends_with("_token") || path == "name" || path == "data_dir";
  if (textual && !text.starts_with('{')) return text;
  try {
    return parse_settings(text);
  } catch (const Json::exception&) {
    return text;
  }
}

void assign(Json& document, const std::string& path, const std::string& text) {
  Json* place = &document;
  for (std::size_t start = 0; start <= path.size();) {
    // Kafka's property names have dots of their own.
    const bool property = start == kPropertiesPath.size() && path.starts_with(kPropertiesPath);
    const std::size_t end = property ? path.size() : std::min(path.find('.', start), path.size());
    if (!place->is_object() && !place->is_null()) {
      throw SettingsError(fmt::format("{}: {} is a value, and has no keys", path, path.substr(0, start - 1)));
    }
    place = &(*place)[path.substr(start, end - start)];
    start = end + 1;
  }
  *place = value_of(path, text);
}

/// The path that a variable sets. Empty if it sets none.
std::string path_of_variable(const std::string& variable, const Json& models) {
  static const std::vector<std::string> paths{"name",
                                              "listen",
                                              "data_dir",
                                              "read_from",
                                              "change_topics",
                                              "replicate",
                                              "kafka.brokers",
                                              "http.admin_token",
                                              "http.read_token",
                                              "http.allowed_hosts",
                                              "http.max_body",
                                              "http.max_connections",
                                              "http.timeout",
                                              "cluster.url",
                                              "cluster.session_timeout",
                                              "snapshots.keep",
                                              "snapshots.interval",
                                              "snapshots.erase_within",
                                              "log.format",
                                              "log.level"};
  const auto flat = [](std::string path) {
    std::ranges::replace_if(path, [](char c) { return c == '.' || c == '-'; }, '_');
    return boost::to_lower_copy(path);
  };
  const std::string name = boost::to_lower_copy(variable.substr(kVariablePrefix.size()));
  if (name == "brokers") return "kafka.brokers";
  if (name == "admin_token" || name == "read_token") return "http." + name;
  if (const auto found = std::ranges::find(paths, name, flat); found != paths.end()) return *found;
  if (const std::string prefix = flat(std::string(kPropertiesPath)); name.starts_with(prefix)) {
    return std::string(kPropertiesPath) + boost::replace_all_copy(name.substr(prefix.size()), "_", ".");
  }
  std::string path;
  for (const auto& model : models.items()) {  // In order, so the longest name that fits comes last.
    const std::string prefix = flat("models." + model.key() + ".");
    if (name.starts_with(prefix)) path = "models." + model.key() + "." + name.substr(prefix.size());
  }
  return boost::replace_all_copy(path.empty() && name.find("__") != std::string::npos ? name : path, "__",
                                 ".");
}

}  // namespace

std::map<std::string, std::string> freshet_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with(kVariablePrefix)) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

Json merge_layers(const Layers& layers) {
  auto variables = layers.variables;
  const auto config = variables.extract("FRESHET_CONFIG");
  const std::string file = layers.file.empty() && config ? config.mapped() : layers.file;
  Json document = file.empty() ? Json::object() : read_settings_file(file);
  if (!document.contains("models")) {
    for (const Kind* kind : all_kinds()) document["models"][kind->default_model] = Json::object();
  }
  std::vector<std::string> unused;
  for (const auto& [variable, text] : variables) {
    const std::string path = path_of_variable(variable, document["models"]);
    if (path.empty()) unused.push_back(variable);
    if (!path.empty() && !text.empty()) assign(document, path, text);
  }
  for (const std::string& assignment : layers.assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw SettingsError("--set takes path.to.key=VALUE");
    assign(document, assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  std::string text;
  try {
    text = document.dump();
  } catch (const Json::type_error&) {
    throw SettingsError("a setting is not valid UTF-8");
  }
  // Not an error: Kubernetes makes up variables such as FRESHET_PORT for a service of that name.
  for (const std::string& variable : unused) {
    if (text.find('"' + variable + '"') == std::string::npos)
      spdlog::warn("{} is not a setting, and is ignored", variable);
  }
  return document;
}

}  // namespace freshet::settings
