#include "daemon/engine/journal/inbox.hpp"

#include <simdjson.h>

#include <nlohmann/json.hpp>

namespace freshet::engine::inbox {

std::string encode(const Refused& refused) {
  std::string reason(refused.reason);
  std::ranges::replace(reason, '\n', ' ');
  return fmt::format("{}{}\n{}\n{}", kRejectionMark, refused.cause, reason,
                     refused.original.substr(0, kMaxOrderBytes));
}

Refused decode_refused(std::string_view record) {
  const auto take_line = [&record] {
    const std::string_view line = record.substr(0, record.find('\n'));
    record.remove_prefix(std::min(record.size(), line.size() + 1));
    return line;
  };
  record.remove_prefix(1);
  return {take_line(), take_line(), record};
}

std::string encode_order(const Json& order) {
  std::string record = kOrderMark + order.dump();
  if (record.size() > kMaxOrderBytes) {
    throw BadRequest(fmt::format("a command may take at most {} bytes", kMaxOrderBytes), 413);
  }
  return record;
}

Json order_for(const CommandSpec& spec, const std::string& id, const Json& body) {
  return {
      {"op", spec.remove ? "delete" : "put"}, {"collection", spec.collection}, {"id", id}, {"body", body}};
}

const CommandSpec* find_command(const Kind& kind, std::string_view collection, bool remove) {
  const auto found = std::ranges::find_if(kind.commands, [&](const CommandSpec& spec) {
    return spec.collection == collection && spec.remove == remove;
  });
  return found == kind.commands.end() ? nullptr : &*found;
}

Command command_in(const Json& order, const Kind& kind) {
  const Request fields({}, order);
  const Json body = order.value("body", Json::object());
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

void require_valid_id(std::string_view id) {
  if (id.empty() || id.size() > stream::kMaxIdBytes || !simdjson::validate_utf8(id)) {
    throw BadRequest(fmt::format("an id is 1 to {} bytes of UTF-8", stream::kMaxIdBytes));
  }
}

}  // namespace freshet::engine::inbox
