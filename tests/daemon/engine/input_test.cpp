#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {
namespace {

struct WorldWithBacklog : RunningWorld {
  static constexpr int kEvents = 400;

  WorldWithBacklog() { run(); }

  /// Its share of an hour of events that go to the partitions in turn.
  void write_partition(int partition) {
    for (int i = partition; i < kEvents; i += kInputPartitions) {
      cluster.add({"ratings", partition}, "",
                  Json{{"user", "u"}, {"item", i}, {"rating", 3}, {"ts", 1'700'000'000 + 9 * i}}.dump());
    }
  }

  void check_order() {
    run(600);
    const std::vector<Json> records = published(topics.predictions);
    CHECK(records.size() == kEvents);
    CHECK(std::ranges::is_sorted(records, {},
                                 [](const Json& record) { return record["ts"].get<std::int64_t>(); }));
  }
};

TEST_CASE_FIXTURE(WorldWithBacklog,
                  "a backlog is learned in order, though the reader hears of some partitions late") {
  for (int partition = 0; partition < kInputPartitions; ++partition) write_partition(partition);
  machine.log.delayed = {{"ratings", 1}, {"ratings", 3}};
  run();
  machine.log.delayed.clear();
  check_order();
}

TEST_CASE_FIXTURE(WorldWithBacklog,
                  "a burst is learned in order, though it reaches one partition after another") {
  for (int partition = 0; partition < kInputPartitions; ++partition) {
    write_partition(partition);
    run(20, 1);
  }
  check_order();
}

TEST_CASE_FIXTURE(WorldWithBacklog, "live events wait for no empty partition") {
  for (int i = 0; i < 200; ++i) rate("u", std::to_string(i), 3, cluster.now_ms);
  run(200, 0);
  CHECK(learned() == 200);
}

TEST_CASE("the clock closes no slot while its events are still on their way") {
  World world(
      1, engine::read_model_spec(
             "hits", {{"kind", "traffic"}, {"topics", "ratings"}, {"step", "10s"}, {"aggregate", "count"}}));
  Machine& machine = world.machines.front();
  const auto hit = [&] {
    world.produce("web", Json{{"series", "web"}, {"ts", world.cluster.now_ms}}.dump());
  };
  machine.start(world.spec);
  hit();
  world.run();
  for (int partition = 0; partition < World::kInputPartitions; ++partition)
    machine.log.delayed.insert({"ratings", partition});
  for (int second = 0; second < 60; ++second, world.cluster.now_ms += 1000) hit();
  world.run();
  machine.log.delayed.clear();
  world.run();
  CHECK(machine.state().progress.counts.learned == 61);
}

/// Reads each byte of a record as a rating of the item of that name, once its schema has come.
struct ByteDecoder final : engine::RecordDecoder {
  explicit ByteDecoder(const bool& schema) : has_schema(schema) {}

  Decoded decode(const stream::Record& record) override {
    if (record.key == "new" && !has_schema) return {.readings = {}, .awaited = "its schema"};
    readings.clear();
    for (const char& item : record.value)
      readings.push_back({Event{"u", {&item, 1}, 3, record.timestamp_ms}});
    return {readings};
  }

  const bool& has_schema;
  std::vector<stream::Reading> readings;
};

TEST_CASE_FIXTURE(
    World, "a record may give several events or wait for its schema, and batches outlive their inputs") {
  Machine& machine = machines.front();
  const engine::ShardId shard("freshet", "ratings", 0, 1);
  stream::Wakeup wakeup;
  bool has_schema = false;
  std::optional<engine::Inputs> inputs;
  inputs.emplace(machine.log, machine.options, shard, wakeup,
                 engine::Inputs::Plan{spec, 1, {}, true, std::make_unique<ByteDecoder>(has_schema)});
  cluster.add({"ratings", 0}, "old", "abc");
  cluster.add({"ratings", 0}, "new", "de");
  std::vector<engine::Batch> batches;
  const auto read = [&] {
    std::size_t events = 0;
    for (int step = 0; step < 400; ++step) {
      events += batches.emplace_back(inputs->next(1, cluster.now_ms += 100)).arrivals.size();
      CHECK(batches.back().arrivals.size() != 1);
    }
    return events;
  };
  CHECK(read() == 3);
  CHECK(inputs->problem().find("offset 1 of ratings/0, waiting for its schema") != std::string::npos);
  has_schema = true;
  CHECK(read() == 2);
  CHECK(inputs->problem().empty());
  inputs.reset();

  engine::GuardedState state(engine::ShardState(spec, {}, 1'000'000));
  engine::Learner learner(state, {.predictions = true});
  learner.set_time(cluster.now_ms);
  for (const engine::Batch& batch : batches) {
    learner.pass(batch);
    learner.learn(batch.arrivals);
  }
  std::vector<std::string> learned;
  for (std::size_t i = 0; i < learner.predictions().size(); ++i) {
    const Json record = Json::parse(learner.predictions()[i].json);
    learned.push_back(record["item"].get<std::string>() + " " + record["id"].get<std::string>());
  }
  CHECK(learned == std::vector<std::string>{"a ratings/0/0", "b ratings/0/0.1", "c ratings/0/0.2",
                                            "d ratings/0/1", "e ratings/0/1.1"});
  CHECK(state->progress.cursors.topics.at("ratings").next.at(0) == 2);
}

TEST_CASE(
    "in a backlog, a record that is stamped a day ahead holds nothing up, and gets the verdict that it would "
    "have live") {
  for (int stray = 100; stray < 120; ++stray) {
    World world(
        1, engine::read_model_spec(
               "hits", {{"kind", "traffic"}, {"topics", "ratings"}, {"step", "1h"}, {"aggregate", "count"}}));
    const bool stamped_as_written = stray % 2 == 0;
    const std::int64_t start_ms = world.cluster.now_ms;
    world.cluster.now_ms += 3 * 86'400'000;
    for (int number = 0; number < 480; ++number) {
      const std::int64_t ts_ms = start_ms + number * 360'000;
      if (stamped_as_written) world.cluster.now_ms = ts_ms;
      const auto add = [&](std::int64_t at_ms) {
        world.cluster.add({"ratings", number % 4}, "", Json{{"series", "web"}, {"ts", at_ms}}.dump());
      };
      add(ts_ms);
      if (number == stray) add(ts_ms + 86'400'000);
    }
    world.machines.front().start(world.spec);
    world.run(2000);
    const engine::Counts& counts = world.machines.front().state().progress.counts;
    CHECK(counts.learned == (stamped_as_written ? 480 : 481));
    CHECK(engine::total(counts.rejected) == (stamped_as_written ? 1 : 0));
    for (const Json& record : world.published(world.topics.predictions))
      CHECK((record["value"] >= 10 && !record.contains("correction")));
  }
}

}  // namespace
}  // namespace freshet::testing
