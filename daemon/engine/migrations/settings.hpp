#pragma once

#include <cstdint>
#include <string_view>

#include "online_models/core/json.hpp"

namespace freshet::engine::migrations {

/// Brings stored settings of an earlier version up to today's, a version at a time.
void migrate_settings(Json& stored);

/// The memory limit that settings of version 1 put in force. Throws DamagedState.
std::uint64_t memory_limit_in_settings_1(std::string_view stored);

}  // namespace freshet::engine::migrations
