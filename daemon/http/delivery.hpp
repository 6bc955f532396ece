#pragma once

#include "daemon/http/route.hpp"

namespace freshet::http {

constexpr std::chrono::seconds kWaitLimit{10};
/// For commands that move whole states.
constexpr std::chrono::seconds kLongWaitLimit{600};

/// Records that the log holds in a model's inbox, on their way to the shards.
class Delivery {
 public:
  Delivery(const Call& call, const engine::RunningModel& model)
      : call_(call), model_(model), waits_for_commands_(call.arguments.flag("wait", true)) {}

  /// Returns once they are durable. A record's partition is its shard.
  void send(std::span<const stream::Outgoing> records);
  void send_to_every_shard(const engine::commands::Any& command);
  /// Of the last record that a shard was sent.
  [[nodiscard]] std::int64_t offset(int shard) const { return by_shard_.at(shard).last; }

  /// Whether this instance's answers reflected them in time.
  [[nodiscard]] bool await(std::chrono::steady_clock::time_point deadline) const;
  /// The same for commands, unless the call says not to `wait`. Throws BadRequest if a shard refused one.
  [[nodiscard]] bool await_commands(std::chrono::seconds limit = kWaitLimit) const;

 private:
  struct Offsets {
    std::int64_t count = 0;
    std::int64_t last = 0;
  };

  const Call& call_;
  const engine::RunningModel& model_;
  bool waits_for_commands_;
  std::map<int, Offsets> by_shard_;
};

/// `done`, with 200 if the commands were `applied` and otherwise with 202.
Response command_response(Json done, bool applied);

/// Throws BadRequest.
engine::ReadFrom start_or_end(const std::string& from);

/// The `wait` parameter.
Parameter wait_parameter(bool by_default);

}  // namespace freshet::http
