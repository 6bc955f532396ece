#include "daemon/engine/journal/commands.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "online_models/core/hash.hpp"
#include "stream/input/reading.hpp"

namespace freshet::engine::commands {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Erase::TopicEnds, id, offsets)

namespace {

const char* name_of(ReadFrom from) { return from == ReadFrom::end ? "end" : "start"; }

ReadFrom read_from_in(const Json& json) {
  return json.value("from", "") == "end" ? ReadFrom::end : ReadFrom::start;
}

Json json_of(const Erase& erase) {
  Json json{{"op", "erase"}, {"hash", erase.key_hash}, {"ends", erase.ends}};
  if (!erase.key.empty()) json["key"] = erase.key;
  if (erase.time_ms) json["time"] = *erase.time_ms;
  return json;
}
Json json_of(const Reconfigure& change) { return {{"op", "settings"}, {"block", change.settings}}; }
Json json_of(const SaveSnapshot& save) { return {{"op", "snapshot"}, {"id", save.id}}; }
Json json_of(const Restore& restore) {
  return {{"op", "restore"}, {"id", restore.id}, {"relearn", restore.relearn}};
}
Json json_of(const Rebuild& rebuild) {
  return {{"op", "rebuild"},
          {"block", rebuild.settings},
          {"from", name_of(rebuild.from)},
          {"force", rebuild.force}};
}
Json json_of(const Backfill& backfill) {
  return {{"op", "backfill"}, {"upload", backfill.upload}, {"digest", backfill.digest}};
}
Json json_of(const Resume& resume) { return {{"op", "resume"}, {"from", name_of(resume.from)}}; }

std::string text_of(const Describe& describe) { return describe.json; }
std::string text_of(const auto& command) { return json_of(command).dump(); }

Erase erase_in(const Json& json) {
  Erase erase{.key = json.value("key", "")};
  erase.key_hash = erase.key.empty() ? json.at("hash").get<std::uint64_t>() : hash_bytes(erase.key);
  if (json.contains("time")) erase.time_ms = json["time"].get<std::int64_t>();
  if (json.contains("ends")) json["ends"].get_to(erase.ends);
  return erase;
}

Json object_in(std::string_view text) {
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) throw BadRequest("a command must be a JSON object");
  return json;
}

}  // namespace

Describe Describe::of(const CommandSpec& spec, const std::string& id, const Json& body) {
  require_valid_id(id);
  return {Json{
      {"op", spec.remove ? "delete" : "put"}, {"collection", spec.collection}, {"id", id}, {"body", body}}
              .dump()};
}

Command Describe::for_kind(const Kind& kind) const {
  const Request fields({}, object_in(json));
  const Json body = fields.body().value("body", Json::object());
  if (!body.is_object()) throw BadRequest("the body must be a JSON object");
  Command command{fields.required_text("collection"), fields.required_text("id"),
                  fields.text("op") == "delete", Request({}, body)};
  const CommandSpec* spec = find_command(kind, command.collection, command.remove);
  if (spec == nullptr) throw BadRequest(fmt::format("a {} model has no such command", kind.name), 404);
  require_valid_id(command.id);
  refuse_unknown_arguments(command.arguments, spec->parameters);
  if (spec->check != nullptr) spec->check(command);
  return command;
}

std::string encode(const Any& command) {
  return inbox::kCommandMark + std::visit([](const auto& each) { return text_of(each); }, command);
}

Any decode(std::string_view record) try {
  record.remove_prefix(std::min<std::size_t>(record.size(), 1));
  const Json json = object_in(record);
  const std::string op = json.at("op");
  if (op == "put" || op == "delete") return Describe{std::string(record)};
  if (op == "erase") return erase_in(json);
  if (op == "settings") return Reconfigure{json.at("block")};
  if (op == "snapshot") return SaveSnapshot{json.at("id")};
  if (op == "restore") return Restore{json.at("id"), json.value("relearn", false)};
  if (op == "rebuild") return Rebuild{json.at("block"), read_from_in(json), json.value("force", false)};
  if (op == "backfill") return Backfill{json.at("upload"), json.at("digest")};
  if (op == "resume") return Resume{read_from_in(json)};
  throw BadRequest(fmt::format("'{}' is not a known command", op));
} catch (const Json::exception& error) {
  throw BadRequest(fmt::format("the command lacks a field, or has one of the wrong type: {}", error.what()));
}

const CommandSpec* find_command(const Kind& kind, std::string_view collection, bool remove) {
  const auto found = std::ranges::find_if(kind.commands, [&](const CommandSpec& spec) {
    return spec.collection == collection && spec.remove == remove;
  });
  return found == kind.commands.end() ? nullptr : &*found;
}

void require_valid_id(std::string_view id) {
  if (id.empty() || id.size() > stream::kMaxIdBytes || !simdjson::validate_utf8(id)) {
    throw BadRequest(fmt::format("an id is 1 to {} bytes of UTF-8", stream::kMaxIdBytes));
  }
}

}  // namespace freshet::engine::commands
