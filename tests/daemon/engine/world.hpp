#pragma once

#include <doctest/doctest.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "daemon/engine/roles/shard.hpp"
#include "stream/partitioner.hpp"
#include "tests/support/memory_log.hpp"
#include "tests/support/scratch_folder.hpp"

namespace freshet::testing {

inline engine::SpecPointer rating_spec(Json block = Json::object()) {
  block.emplace("method", "sgd");
  return engine::read_model_spec("ratings", block, 100'000'000);
}

/// A seat in a group whose rounds the test decides.
struct Seat final : stream::Membership {
  [[nodiscard]] stream::Assignment assignment() const override { return held; }
  void renew(std::uint64_t round) override { held.current = held.current && round != held.round; }

  stream::Assignment held;
};

/// One instance's real shards, stepped by hand.
struct Machine {
  explicit Machine(MemoryCluster& cluster) : log(cluster) {
    options.data_dir = folder.path();
    options.clock = [&cluster] { return cluster.now_ms; };
    options.background = std::launch::deferred;
  }

  void start(const engine::SpecPointer& spec, bool replicate = true) {
    seat.held.current = false;
    for (int shard = 0; shard < spec->shards; ++shard) {
      shards.emplace_back(log, options, spec, shard, spec->shards, replicate, nullptr).set_membership(&seat);
    }
  }

  void stop() {
    for (engine::Shard& shard : shards) shard.stop();
    for (engine::Shard& shard : shards) shard.save();
    shards.clear();
  }

  void lose_disk() const {
    std::filesystem::remove_all(folder.path());
    std::filesystem::create_directory(folder.path());
  }

  [[nodiscard]] const engine::ShardState& state(int shard = 0) const {
    REQUIRE(shards[shard].context().whole());
    return *shards[shard].context().state;
  }

  [[nodiscard]] std::string problem() const { return shards[0].context().status().problem; }

  ScratchFolder folder;
  MemoryLog log;
  engine::Options options;
  Seat seat;
  std::deque<engine::Shard> shards;
  bool frozen = false;
};

/// A ratings model on a log in memory, with a clock that the test moves.
struct World {
  static constexpr int kInputPartitions = 4;

  explicit World(int machine_count = 1, engine::SpecPointer model = rating_spec()) {
    spdlog::set_level(std::getenv("FIRST_SEED") == nullptr ? spdlog::level::off : spdlog::level::info);
    configure(std::move(model));
    cluster.grow("ratings", kInputPartitions);
    cluster.grow(topics.predictions, 1);
    cluster.grow(topics.rejected, 1);
    while (std::ssize(machines) < machine_count) machines.emplace_back(cluster);
  }

  void configure(engine::SpecPointer model) {
    spec = std::move(model);
    cluster.grow(topics.snapshots, 2 * spec->shards);
    for (const std::string& topic : {topics.manifests, topics.inbox, topics.journal})
      cluster.grow(topic, spec->shards);
  }

  /// Returns the id that its prediction or rejection will have.
  std::string produce(const std::string& key, const std::string& value) {
    const int partition = stream::partition_of(key, kInputPartitions);
    return fmt::format("ratings/{}/{}", partition, cluster.add({"ratings", partition}, key, value));
  }

  std::string rate(const std::string& user, const std::string& item, double rating, std::int64_t ts_ms) {
    return produce(user, Json{{"user", user}, {"item", item}, {"rating", rating}, {"ts", ts_ms}}.dump());
  }

  void order(const Json& order) {
    for (int shard = 0; shard < spec->shards; ++shard)
      cluster.add({topics.inbox, shard}, "", engine::inbox::encode_order(order));
  }

  /// Hands the shards out anew among the machines that run.
  void rebalance() {
    std::vector<Seat*> seats;
    for (Machine& machine : machines) {
      machine.seat.held.current = false;
      if (!machine.shards.empty() && !machine.frozen) seats.push_back(&machine.seat);
    }
    if (seats.empty()) return;
    ++round;
    for (Seat* seat : seats) seat->held = {round, true, {}};
    for (int shard = 0; shard < spec->shards; ++shard)
      seats[cluster.random.below(seats.size())]->held.partitions.push_back({topics.journal, shard});
  }

  [[nodiscard]] bool wants_rebalance() const {
    return std::ranges::any_of(machines, [](const Machine& machine) {
      return !machine.shards.empty() && !machine.frozen && !machine.seat.held.current;
    });
  }

  /// Steps every shard for long enough that all which is waiting gets done.
  void run(int steps = 300, std::int64_t step_ms = 10) {
    for (; steps > 0; --steps) {
      cluster.now_ms += step_ms;
      if (wants_rebalance()) rebalance();
      for (Machine& machine : machines) {
        for (engine::Shard& shard : machine.shards) shard.step();
      }
    }
  }

  [[nodiscard]] std::vector<Json> published(const std::string& topic) const {
    std::vector<Json> records;
    for (const auto& stored : cluster.shelves.at({topic, 0}).records)
      records.push_back(Json::parse(stored.value));
    return records;
  }

  MemoryCluster cluster;
  engine::SpecPointer spec;
  const engine::Topics topics{"freshet", "ratings"};
  std::deque<Machine> machines;
  std::uint64_t round = 0;
};

inline std::set<std::string> keys_of(const Model& model) {
  std::set<std::string> keys;
  model.keys().for_each([&](std::string_view key) { keys.emplace(key); });
  return keys;
}

}  // namespace freshet::testing
