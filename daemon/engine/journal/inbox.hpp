#pragma once

#include "daemon/engine/spec/model_spec.hpp"

/// The records of a model's inbox, as docs/formats.md describes them. The first byte tells them apart.
namespace freshet::engine::inbox {

constexpr char kOrderMark = '!';
constexpr char kRejectionMark = '?';
/// An order must fit into one journal record.
constexpr std::size_t kMaxOrderBytes = std::size_t{512} << 10;

/// An event that was refused when it was posted, on its way to the rejected topic.
struct Refused {
  std::string_view cause;
  std::string_view reason;
  std::string_view original;
};
std::string encode(const Refused& refused);
Refused decode_refused(std::string_view record);

/// A JSON object whose "op" says what to do.
std::string encode_order(const Json& order);

Json order_for(const CommandSpec& spec, const std::string& id, const Json& body);
/// Throws BadRequest unless it is a valid command of that kind.
Command command_in(const Json& order, const Kind& kind);
/// Null if the kind has none.
const CommandSpec* find_command(const Kind& kind, std::string_view collection, bool remove);

/// Throws BadRequest unless `id` could be the id in an event.
void require_valid_id(std::string_view id);

}  // namespace freshet::engine::inbox
