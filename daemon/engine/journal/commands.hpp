#pragma once

#include <map>
#include <variant>

#include "daemon/engine/options.hpp"
#include "online_models/core/kind.hpp"

/// What a shard can be told to do, by way of its inbox or a topic that every shard reads.
namespace freshet::engine::commands {

/// One of a kind's own commands, such as giving an item its title.
struct Describe {
  static Describe of(const CommandSpec& spec, const std::string& id, const Json& body);
  /// Throws BadRequest unless it is a valid command of that kind.
  [[nodiscard]] Command for_kind(const Kind& kind) const;

  std::string json;
};

struct Erase {
  struct TopicEnds {
    std::string id;
    std::vector<std::int64_t> offsets;  ///< By partition.
  };

  std::uint64_t key_hash = 0;
  std::string key{};                      ///< Only in an inbox, which is trimmed in time.
  std::optional<std::int64_t> time_ms{};  ///< Unset, it is the record's own.
  /// Where the inputs and inboxes ended when it was asked for. Empty in one that a shard passes on.
  std::map<std::string, TopicEnds> ends{};
};

struct Reconfigure {
  std::string settings;  ///< As they are stored.
};

struct SaveSnapshot {
  std::int64_t id;
};

struct Restore {
  std::int64_t id;
  bool relearn = false;
};

struct Rebuild {
  std::string settings;
  ReadFrom from = ReadFrom::start;
  bool force = false;
};

struct Backfill {
  std::uint64_t upload;
  std::uint64_t digest;
};

struct Resume {
  ReadFrom from;
};

using Any = std::variant<Describe, Erase, Reconfigure, SaveSnapshot, Restore, Rebuild, Backfill, Resume>;

/// As a record.
std::string encode(const Any& command);
/// Throws BadRequest.
Any decode(std::string_view record);

/// Null if the kind has none.
const CommandSpec* find_command(const Kind& kind, std::string_view collection, bool remove);

/// Throws BadRequest unless `id` could be the id in an event.
void require_valid_id(std::string_view id);

}  // namespace freshet::engine::commands
