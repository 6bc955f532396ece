#pragma once

#include "daemon/http/route.hpp"

namespace freshet::http {

constexpr std::chrono::seconds kWaitLimit{10};

/// Records that the log holds in a model's inbox, on their way to the shards.
class Delivery {
 public:
  /// Returns once they are durable. A record's partition is its shard.
  Delivery(const Call& call, const engine::RunningModel& model, std::span<const stream::Outgoing> records);

  /// Whether this instance's answers reflected them in time.
  [[nodiscard]] bool await(std::chrono::steady_clock::time_point deadline) const;
  /// After `await`: throws BadRequest if a shard refused one of the orders.
  void require_obeyed() const;

 private:
  struct Offsets {
    std::int64_t count = 0;
    std::int64_t last = 0;
  };

  const Call& call_;
  const engine::RunningModel& model_;
  std::map<int, Offsets> by_shard_;
};

/// The same record for each of a model's shards.
std::vector<stream::Outgoing> to_every_shard(const engine::RunningModel& model, std::string_view record);

/// Delivers orders, and answers `done` once they are carried out, or with 202 if that takes too long or
/// `wait` is false.
Response give_orders(const Call& call, std::span<const stream::Outgoing> orders, Json done,
                     std::chrono::seconds limit = kWaitLimit);

/// The `wait` parameter.
Parameter wait_parameter(bool by_default);

}  // namespace freshet::http
