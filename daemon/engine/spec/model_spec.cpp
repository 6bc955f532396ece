#include "daemon/engine/spec/model_spec.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "daemon/engine/spec/input_block.hpp"
#include "online_models/core/settings_reader.hpp"
#include "online_models/kinds.hpp"

namespace freshet::engine {
namespace {

constexpr std::int64_t kMaxShards = 256;
constexpr std::uint64_t kLeastMemoryBytes = 100'000;

const Kind& read_kind(SettingsReader& reader, const std::string& model_name) {
  std::vector<std::string> names;
  std::vector<std::string> usual_models;
  for (const Kind* kind : all_kinds()) {
    usual_models.push_back(kind->default_model);
    names.insert(kind->default_model == model_name ? names.begin() : names.end(), kind->name);
  }
  if (!reader.has("kind") && find_kind(names.front())->default_model != model_name) {
    reader.fail(
        "kind",
        fmt::format("is required for a model with a name of its own: one of {}. Those that need none are {}",
                    fmt::join(names, ", "), fmt::join(usual_models, ", ")));
  }
  return *find_kind(names[reader.choice("kind", names)]);
}

std::vector<std::string> read_topics(SettingsReader& reader, const std::string& key,
                                     const std::vector<std::string>& fallback) {
  std::vector<std::string> topics = reader.texts(key, fallback);
  for (const std::string& topic : topics) require_plain_name(topic, reader.path_of(key), true);
  if (std::set(topics.begin(), topics.end()).size() < topics.size()) reader.fail(key, "names a topic twice");
  return topics;
}

}  // namespace

void require_plain_name(const std::string& name, std::string_view path, bool dots_allowed) {
  const std::size_t longest = dots_allowed ? 249 : 64;
  const auto plain = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || (c == '.' && dots_allowed);
  };
  if (name.empty() || name.size() > longest || name.front() == '.' || !std::ranges::all_of(name, plain)) {
    throw SettingsError(fmt::format("{}: the name '{}' must be 1 to {} letters, digits, {}'_' or '-'", path,
                                    name, longest, dots_allowed ? "'.', " : ""));
  }
}

SpecPointer read_model_spec(const std::string& name, const Json& block) {
  require_plain_name(name, "models", false);
  auto spec = std::make_shared<ModelSpec>();
  SettingsReader reader(block, "models." + name);
  spec->name = name;
  spec->kind = &read_kind(reader, name);
  spec->topics = read_topics(reader, "topics", {name});
  if (const auto& shape = spec->kind->descriptions) {
    spec->description_topics = read_topics(reader, shape->topics_setting, {});
    if (std::ranges::find_first_of(spec->topics, spec->description_topics) != spec->topics.end())
      reader.fail(shape->topics_setting, "names a topic that is in 'topics' too");
    const std::string& key = shape->input_setting;
    spec->description_input = read_input_block(reader.any(key), reader.path_of(key), shape->as_event());
    reader.mean(key, write_input_block(spec->description_input, shape->as_event()));
  }
  spec->shards = static_cast<int>(reader.integer("shards", 1, 1, kMaxShards));
  if (!reader.any("max_memory").is_null())
    spec->max_memory_bytes = reader.bytes("max_memory", 0, kLeastMemoryBytes);
  spec->max_future_ms = reader.duration_ms("max_future", "1h", "0s", "36500d");
  spec->event_id_window =
      static_cast<std::uint32_t>(reader.integer("event_id_window", 250'000, 0, 1'000'000'000));
  spec->input = read_input_block(reader.any("input"), reader.path_of("input"), spec->kind->fields);
  spec->kind->create(reader);
  reader.any("replicate");  // Known, but each instance's own affair: see Settings.
  reader.finish();

  Json meanings = reader.meanings();
  meanings.erase("replicate");
  meanings["input"] = write_input_block(spec->input, spec->kind->fields);
  spec->method = meanings.value("method", "");
  spec->fixed_keys = reader.fixed_keys();
  spec->block = meanings.dump();
  return spec;
}

std::unique_ptr<Model> ModelSpec::make_model() const {
  SettingsReader reader(Json::parse(block), "models." + name);
  return kind->create(reader);
}

bool describes_differently(const ModelSpec& one, const ModelSpec& other) {
  if (one.kind != other.kind || !one.kind->descriptions) return one.kind != other.kind;
  const EventShape shape = one.kind->descriptions->as_event();
  return write_input_block(one.description_input, shape) != write_input_block(other.description_input, shape);
}

std::optional<std::string> conflict(const ModelSpec& stored, const ModelSpec& wanted) {
  const Json before = Json::parse(stored.block);
  const Json after = Json::parse(wanted.block);
  std::vector<std::string> keys{"kind"};
  keys.insert(keys.end(), stored.fixed_keys.begin(), stored.fixed_keys.end());
  for (const std::string& key : keys) {
    const Json was = before.value(key, Json());
    const Json is = after.value(key, Json());
    if (was == is) continue;
    return fmt::format(
        "models.{0}.{1} is {2}, but the model has learned with {3}. Change it back, or run 'freshet rebuild "
        "{0}' "
        "with the new settings to learn again from nothing",
        stored.name, key, is.dump(), was.dump());
  }
  return std::nullopt;
}

}  // namespace freshet::engine
