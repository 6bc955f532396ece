#include "daemon/engine/migrations/settings.hpp"

#include <nlohmann/json.hpp>

#include "online_models/core/archive.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::engine::migrations {
namespace {

/// Version 1 was the bare block. It spelled the machine's default for `max_memory` as a text of digits.
void from_version_1(Json& stored) {
  const Json limit = stored.value("max_memory", Json());
  if (limit.is_string() && limit.get<std::string>().find_first_not_of("0123456789") == std::string::npos)
    stored.erase("max_memory");
  stored = {{"version", 2}, {"settings", stored}};
}

/// Version 3 only adds settings, whose defaults serve all earlier models.
void from_version_2(Json& stored) { stored["version"] = 3; }

}  // namespace

void migrate_settings(Json& stored) {
  if (!stored.contains("version")) from_version_1(stored);
  if (stored["version"] == 2) from_version_2(stored);
}

std::uint64_t memory_limit_in_settings_1(std::string_view stored) {
  try {
    return SettingsReader(Json::parse(stored, nullptr, false), "").bytes("max_memory", 0, 1);
  } catch (const SettingsError& error) {
    throw DamagedState(error.what());
  }
}

}  // namespace freshet::engine::migrations
