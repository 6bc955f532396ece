#include "daemon/engine/spec/stored_settings.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/migrations/settings.hpp"
#include "online_models/core/archive.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine {

std::string store_settings(const ModelSpec& spec) {
  return Json{{"version", kSettingsVersion}, {"settings", Json::parse(spec.block)}}.dump();
}

SpecPointer load_settings(const std::string& model_name, std::string_view stored) {
  Json document = Json::parse(stored, nullptr, false);
  Archive::require(document.is_object(), "its settings are no JSON object");
  migrations::migrate_settings(document);
  Archive::require(document["version"].is_number_integer(), "its settings have no version");
  if (document["version"] > kSettingsVersion) {
    throw NewerState(fmt::format("its settings have version {}, and this build reads up to {}",
                                 document["version"].dump(), kSettingsVersion));
  }
  try {
    return read_model_spec(model_name, document["settings"]);
  } catch (const SettingsError& error) {
    // They passed a checksum, so some build accepted them.
    throw NewerState(
        fmt::format("its settings (version {}, as this build's) hold what this build cannot use: {}",
                    kSettingsVersion, error.what()));
  }
}

}  // namespace freshet::engine
