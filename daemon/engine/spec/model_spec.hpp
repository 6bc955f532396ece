#pragma once

#include "daemon/engine/version.hpp"
#include "online_models/core/kind.hpp"
#include "stream/input/input_settings.hpp"
#include "stream/input/reading.hpp"

namespace freshet::engine {

/// One entry of the `models` block, checked and with its defaults filled in.
struct ModelSpec {
  std::string name;
  const Kind* kind = nullptr;
  std::string method;
  std::vector<std::string> topics;
  std::vector<std::string> description_topics;  ///< As the kind's `descriptions` has them.
  int shards = 1;
  std::optional<std::uint64_t> max_memory_bytes;  ///< Over all shards. Unset, it is left to the machines.
  std::int64_t max_future_ms = 0;
  std::uint32_t event_id_window = 0;
  stream::InputSettings input;
  stream::InputSettings description_input;

  std::string block;  ///< All of it as JSON, each value in its canonical spelling.
  std::vector<std::string> fixed_keys;

  /// Of this build, when it runs the model.
  [[nodiscard]] Version version() const { return {kFormat, kind->revision(method)}; }
  /// Its keys are users, who may ask to be erased.
  [[nodiscard]] bool has_users() const { return kind->fields.key.name == "user"; }

  /// An empty model.
  [[nodiscard]] std::unique_ptr<Model> make_model() const;
};

using SpecPointer = std::shared_ptr<const ModelSpec>;

/// Throws SettingsError.
SpecPointer read_model_spec(const std::string& name, const Json& block);

/// Why state learned under `stored` cannot go on under `wanted`, and what to do about it.
std::optional<std::string> conflict(const ModelSpec& stored, const ModelSpec& wanted);

/// Whether the two would read a record of their `description_topics` differently.
bool describes_differently(const ModelSpec& one, const ModelSpec& other);

/// Throws SettingsError unless `name` can be part of a topic's or a file's name.
void require_plain_name(const std::string& name, std::string_view path, bool dots_allowed);

}  // namespace freshet::engine
