#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::catalogue {

/// PUT and DELETE of items/{id}, for Kind::commands.
std::vector<CommandSpec> item_commands();
/// How rows and records describe items whose id is the field `item` of events, for Kind::descriptions.
DescriptionShape item_shape(FieldShape item);

/// The fields that a command sets. The others stay as they are.
struct ItemChange {
  /// Throws BadRequest.
  static ItemChange of(const Command& command);

  std::optional<bool> hidden{};
  std::optional<std::string> title{};
  std::optional<std::vector<std::string>> tags{};
  std::optional<std::string> artist{};
};

}  // namespace freshet::catalogue
