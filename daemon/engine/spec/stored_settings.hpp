#pragma once

#include "daemon/engine/spec/model_spec.hpp"

/// A model's settings as snapshots, the journal and commands hold them.
namespace freshet::engine {

/// Rises, with a migration, whenever a key is added, dropped or changes its meaning.
constexpr int kSettingsVersion = 3;

std::string store_settings(const ModelSpec& spec);

/// Migrates those of an earlier version. Throws NewerState or DamagedState.
SpecPointer load_settings(const std::string& model_name, std::string_view stored);

}  // namespace freshet::engine
