#pragma once

#include <doctest/doctest.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/group/coordinator.hpp"
#include "daemon/engine/journal/erasure_log.hpp"
#include "daemon/engine/spec/stored_settings.hpp"
#include "stream/partitioner.hpp"
#include "tests/support/memory_log.hpp"
#include "tests/support/scratch_folder.hpp"

namespace freshet::testing {

namespace commands = engine::commands;

inline engine::SpecPointer rating_spec(Json block = Json::object(), const std::string& name = "ratings") {
  block.emplace("kind", "rating");
  block.emplace("method", "sgd");
  block.emplace("topics", "ratings");
  return engine::read_model_spec(name, block);
}

/// One instance's real shards and coordinator, stepped by hand.
struct Machine {
  /// All that a kill destroys.
  struct Process {
    Process(Machine& machine, const engine::SpecPointer& spec, bool replicate)
        : memory(machine.options.memory), coordinator(machine.log, machine.options, {spec}, memory, [] {}) {
      models.emplace_back(engine::Shard::Host{machine.log, machine.options, coordinator, memory}, spec,
                          spec->shards, replicate);
    }

    engine::MemoryPool memory;
    engine::Coordinator coordinator;
    std::deque<engine::RunningModel> models;
  };

  explicit Machine(MemoryCluster& cluster) : log(cluster) {
    options.data_dir = folder.path();
    options.clock = [&cluster] { return cluster.now_ms; };
    options.background = std::launch::deferred;
    options.memory = {.room_bytes = 1'000'000'000, .share_bytes = 100'000'000};
  }

  void start(const engine::SpecPointer& spec, bool replicate = true) {
    process.emplace(*this, spec, replicate);
  }

  /// Throws SettingsError if the instance refuses to run.
  void step() {
    if (!process) return;
    try {
      process->coordinator.step(process->models);
    } catch (const stream::LogError&) {
      return;
    }
    for (engine::Shard& each : shards()) each.step();
  }

  void stop() {
    for (engine::Shard& each : shards()) each.stop();
    for (engine::Shard& each : shards()) each.save();
    kill();
  }

  void kill() { process.reset(); }

  void lose_disk() const {
    std::filesystem::remove_all(folder.path());
    std::filesystem::create_directory(folder.path());
  }

  [[nodiscard]] std::deque<engine::Shard>& shards() { return process->models.front().shards; }
  [[nodiscard]] const engine::Shard& shard(int number = 0) const {
    return process->models.front().shards[number];
  }
  [[nodiscard]] bool owns(int number = 0) const {
    return shard(number).status().role == engine::ShardStatus::Role::owner;
  }
  [[nodiscard]] std::string problem() const { return shard().status().problem; }

  [[nodiscard]] const engine::ShardState& state(int number = 0) const {
    REQUIRE_MESSAGE(shard(number).state().ready(), shard(number).status().problem);
    return *shard(number).state();
  }

  ScratchFolder folder;
  MemoryLog log;
  engine::Options options;
  std::optional<Process> process;
};

/// One model on a log in memory, with a clock that the test moves. It reads the topic "ratings".
struct World {
  static constexpr int kInputPartitions = 4;

  explicit World(int machine_count = 1, engine::SpecPointer model = rating_spec()) {
    spdlog::set_level(std::getenv("FIRST_SEED") == nullptr ? spdlog::level::off : spdlog::level::info);
    configure(std::move(model));
    cluster.grow("ratings", kInputPartitions);
    while (std::ssize(machines) < machine_count) machines.emplace_back(cluster);
  }

  void configure(engine::SpecPointer model) {
    spec = std::move(model);
    topics = {"freshet", spec->name};
    for (const std::string& topic : {topics.predictions, topics.rejected, topics.erasures})
      cluster.grow(topic, 1);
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

  void command(const commands::Any& command) {
    for (int shard = 0; shard < spec->shards; ++shard)
      cluster.add({topics.inbox, shard}, "", commands::encode(command));
  }

  /// As `freshet backfill` does.
  void backfill(std::uint64_t upload, const std::vector<Json>& events, std::uint64_t digest = 0) {
    for (const Json& event : events) {
      const std::string key = event.at(spec->kind->fields.key.name);
      cluster.add({topics.inbox, stream::partition_of(key, spec->shards)}, "",
                  engine::inbox::history_head(upload) + event.dump());
    }
    command(commands::Backfill{upload, digest == 0 ? upload : digest});
  }

  /// As DELETE /v1/users/{id} does.
  void erase(const std::string& user) {
    MemoryLog log(cluster);
    command(engine::record_erasure(log, machines.front().options, {spec}, user));
  }

  /// Steps every shard for long enough that all which is waiting gets done.
  void run(int steps = 300, std::int64_t step_ms = 10) {
    for (; steps > 0; --steps) {
      cluster.now_ms += step_ms;
      if (cluster.wants_rebalance()) cluster.rebalance();
      for (Machine& machine : machines) machine.step();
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
  engine::Topics topics{"freshet", "ratings"};
  std::deque<Machine> machines;
};

inline std::set<std::string> keys_of(const Model& model) {
  std::set<std::string> keys;
  model.keys().for_each([&](std::string_view key) { keys.emplace(key); });
  return keys;
}

/// A World whose first machine runs.
struct RunningWorld : World {
  explicit RunningWorld(int machine_count = 1) : World(machine_count) { machine.start(spec); }

  void rate_many(int count, int users = 7) {
    for (int i = 0; i < count; ++i)
      rate(fmt::format("u{}", i % users), fmt::format("m{}", i), 1 + i % 5, cluster.now_ms + i);
    run();
  }

  std::int64_t save_snapshot() {
    const std::int64_t id = cluster.now_ms;
    command(commands::SaveSnapshot{id});
    run();
    return id;
  }

  [[nodiscard]] commands::Rebuild rebuild(engine::ReadFrom from = engine::ReadFrom::start,
                                          bool force = false) const {
    return {engine::store_settings(*spec), from, force};
  }

  [[nodiscard]] std::uint64_t learned() const { return machine.state().progress.counts.learned; }
  [[nodiscard]] std::string model_bytes(int of_machine = 0) const {
    return save_to_string(*machines[of_machine].state().model);
  }

  Machine& machine = machines.front();
};

}  // namespace freshet::testing
