#include "daemon/engine/learning/crash_guard.hpp"
#include "online_models/core/hash.hpp"
#include "tests/daemon/engine/world.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {
namespace {

struct RunningWorld : World {
  RunningWorld() { machine.start(spec); }

  void rate_many(int count) {
    for (int i = 0; i < count; ++i)
      rate(fmt::format("u{}", i % 7), fmt::format("m{}", i), 1 + i % 5, cluster.now_ms + i);
    run();
  }

  std::int64_t save_snapshot() {
    const std::int64_t id = cluster.now_ms;
    order({{"op", "snapshot"}, {"id", id}});
    run();
    return id;
  }

  /// Whether a state topic, short of what was trimmed, or the data folder has `text` in it.
  [[nodiscard]] bool stores(std::string_view text) const {
    for (const std::string& topic : {topics.journal, topics.inbox, topics.snapshots}) {
      for (int number = 0; number < cluster.partition_count(topic); ++number) {
        const auto& [records, extent] = cluster.shelves.at({topic, number});
        for (const auto& record : records) {
          if (record.offset >= extent.low && record.value.find(text) != std::string::npos) return true;
        }
      }
    }
    std::string file;
    machine.shards[0].context().file.copy_to([&](std::string_view bytes) { file += bytes; });
    return file.find(text) != std::string::npos;
  }

  [[nodiscard]] std::uint64_t learned() const { return machine.state().progress.counts.learned; }

  Machine& machine = machines.front();
};

TEST_CASE_FIXTURE(RunningWorld,
                  "a backlog is learned in event-time order, and an empty partition stalls nothing") {
  for (int i = 0; i < 300; ++i)
    cluster.add({"ratings", i / 100}, "",
                fmt::format(R"({{"user":"u","item":"m{}","rating":3,"ts":{}}})", i,
                            1'700'000'000 + 3 * (i % 100) + i / 100));
  run(600);
  const std::vector<Json> records = published(topics.predictions);
  CHECK(records.size() == 300);
  CHECK(std::ranges::is_sorted(records, {},
                               [](const Json& record) { return record["ts"].get<std::int64_t>(); }));
}

TEST_CASE_FIXTURE(RunningWorld, "poison is rejected with its cause, and changes nothing") {
  rate_many(20);
  const std::string before = save_to_string(*machine.state().model);
  std::set<std::string> ids{
      rate("u", "m", 1.7e9, cluster.now_ms),
      rate("u", "m", 3, cluster.now_ms + 86'400'000),
      rate(std::string(600, 'u'), "m", 3, cluster.now_ms),
      produce("u", R"({"user":"u","item":"m","rating":"NaN"})"),
      produce("u", R"({"user":"u","item":"m","rating":1e999})"),
      produce("u", R"({"user":"u","item":"m","rating":3,"x":)" + std::string(100, '[') +
                       std::string(100, ']') + "}"),
      produce("u", R"({"user":"u","item":"m","rating":3,"x":")" + std::string(2'000'000, 'x') + "\"}"),
      produce("u", "\xff\xfe")};
  produce("u", "");
  run();
  for (const Json& record : published(topics.rejected)) {
    CHECK(ids.erase(record["id"]) == 1);
    CHECK(record["reason"].get<std::string>().size() > 10);
    CHECK(record.dump().size() < 1'000'000);
  }
  CHECK(ids.empty());
  CHECK(engine::total(machine.state().progress.counts.skipped) == 1);
  CHECK((save_to_string(*machine.state().model) == before));
}

TEST_CASE_FIXTURE(RunningWorld, "a repeated event_id is dropped, also after a crash") {
  for (int life = 0; life < 2; ++life) {
    produce("u", R"({"user":"u","item":"m","rating":3,"event_id":"e1"})");
    run();
    CHECK(learned() == 1);
    machine.shards.clear();
    machine.start(spec);
  }
  CHECK(published(topics.predictions).size() == 1);
}

TEST_CASE_FIXTURE(RunningWorld, "an event at which three runs ended is rejected, and the stream goes on") {
  engine::Source source;
  source.hash = hash_bytes("ratings/0/");
  engine::Arrival arrival;
  arrival.source = &source;
  for (int crash = 0; crash < 3; ++crash)
    CHECK(engine::CrashGuard(machine.folder.path() / "ratings.0.guard").enter(arrival));
  for (int i = 0; i < 2; ++i) cluster.add({"ratings", 0}, "", R"({"user":"u","item":"m","rating":3})");
  run();
  CHECK(published(topics.rejected).at(0)["cause"] == "crash");
  CHECK(published(topics.predictions).at(0)["id"] == "ratings/0/1");
}

TEST_CASE_FIXTURE(RunningWorld, "a damaged snapshot in the log gives way to the one before") {
  machine.options.snapshots.interval_ms = 1000;
  for (int i = 0; i < 5; ++i) rate_many(10);
  const std::string before = save_to_string(*machine.state().model);
  machine.shards.clear();
  machine.lose_disk();
  auto& chunks = cluster.shelves.at({topics.snapshots, 0}).records;
  REQUIRE(cluster.shelves.at({topics.journal, 0}).extent.low > 0);

  SUBCASE("one is damaged") {
    chunks.back().value[chunks.back().value.size() / 2] ^= 1;
    machine.start(spec);
    run();
    CHECK((save_to_string(*machine.state().model) == before));
  }
  SUBCASE("with all damaged, it never starts afresh") {
    for (auto& chunk : chunks) chunk.value.resize(chunk.value.size() / 2);
    machine.start(spec);
    run();
    CHECK_FALSE(machine.shards[0].context().whole());
    CHECK(machine.problem().find("cannot be recovered") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(RunningWorld, "the state topics stay bounded") {
  machine.options.snapshots.interval_ms = 1000;
  for (int i = 0; i < 30; ++i) rate_many(5);
  for (const std::string& topic : {topics.journal, topics.snapshots, topics.manifests}) {
    const stream::Extent extent = cluster.shelves.at({topic, 0}).extent;
    CHECK(extent.high - extent.low < extent.high / 5);
  }
}

TEST_CASE_FIXTURE(RunningWorld, "an erased user leaves the snapshots and the journal in time") {
  machine.options.snapshots.erase_within_ms = 60'000;
  rate("somebody", "m", 3, cluster.now_ms);
  rate_many(10);
  save_snapshot();
  REQUIRE(stores("somebody"));
  order({{"op", "erase"}, {"key", "somebody"}});
  SUBCASE("as it is") {}
  SUBCASE("though a rebuild reads the order again") { order({{"op", "rebuild"}, {"block", spec->block}}); }
  run(600, 100);
  CHECK_FALSE(stores("somebody"));
}

TEST_CASE_FIXTURE(RunningWorld, "an erasure survives a rollback and a rebuild") {
  rate("somebody", "m", 3, cluster.now_ms);
  rate_many(10);
  const std::int64_t id = save_snapshot();
  order({{"op", "erase"}, {"key", "somebody"}});
  run();
  SUBCASE("rollback") { order({{"op", "restore"}, {"id", id}}); }
  SUBCASE("rollback that learns again") { order({{"op", "restore"}, {"id", id}, {"relearn", true}}); }
  SUBCASE("rebuild") { order({{"op", "rebuild"}, {"block", spec->block}}); }
  run();
  CHECK(machine.state().lineage.generation == 2);
  CHECK(keys_of(*machine.state().model).size() == 7);
  CHECK_FALSE(keys_of(*machine.state().model).contains("somebody"));
}

TEST_CASE_FIXTURE(RunningWorld, "a rollback returns to the snapshot's state, and outlasts a crash") {
  rate_many(10);
  const std::string saved = save_to_string(*machine.state().model);
  const std::int64_t id = save_snapshot();
  rate_many(10);
  order({{"op", "restore"}, {"id", id}});
  run();
  machine.shards.clear();
  machine.start(spec);
  run();
  CHECK((save_to_string(*machine.state().model) == saved));
  CHECK(published(topics.predictions).size() == 20);
}

TEST_CASE_FIXTURE(RunningWorld, "a hidden item stays hidden through a rollback and a rebuild") {
  const auto listed = [&] {
    std::set<std::string> items;
    const Json answer = ask(*spec->kind, *machine.state().model, "recommend", {{"user", "new"}, {"n", 100}});
    for (const Json& entry : answer.at("items")) items.insert(entry.at("item").get<std::string>());
    return items;
  };
  rate_many(20);
  std::set<std::string> shown = listed();
  REQUIRE(shown.size() > 1);
  const std::int64_t id = save_snapshot();
  order({{"op", "put"},
         {"collection", "items"},
         {"id", shown.extract(shown.begin()).value()},
         {"body", {{"hidden", true}}}});
  order({{"op", "restore"}, {"id", id}});
  run();
  CHECK(listed() == shown);
  order({{"op", "rebuild"}, {"block", spec->block}, {"from", "end"}});
  run();
  CHECK(listed().empty());
  order({{"op", "rebuild"}, {"block", spec->block}});
  run();
  CHECK(listed() == shown);
}

TEST_CASE_FIXTURE(RunningWorld, "input that retention deleted stops the model until it is resumed") {
  rate_many(10);
  machine.stop();
  for (int i = 0; i < 5; ++i) cluster.add({"ratings", 0}, "", R"({"user":"u","item":"m","rating":3})");
  stream::Extent& extent = cluster.shelves.at({"ratings", 0}).extent;
  extent.low = extent.high - 2;
  machine.start(spec);
  run();
  CHECK(machine.problem().find("freshet resume ratings start") != std::string::npos);
  CHECK(learned() == 10);
  order({{"op", "resume"}, {"from", "start"}});
  run();
  CHECK(machine.problem().empty());
  CHECK(learned() == 12);
}

TEST_CASE_FIXTURE(RunningWorld, "a topic that the settings leave out for a while is not learned twice") {
  rate_many(10);
  order({{"op", "settings"}, {"block", rating_spec({{"topics", "mistyped"}})->block}});
  run();
  rate_many(5);
  CHECK(learned() == 10);
  order({{"op", "settings"}, {"block", spec->block}});
  run();
  CHECK(learned() == 15);
}

TEST_CASE_FIXTURE(RunningWorld, "a rebuild that would lose what was posted must be forced") {
  machine.options.snapshots.interval_ms = 1000;
  cluster.add({topics.inbox, 0}, "u", R"({"user":"u","item":"m","rating":3})");
  for (int i = 0; i < 5; ++i) rate_many(2);
  for (int i = 0; i < 2; ++i) order({{"op", "rebuild"}, {"block", spec->block}});
  run();
  CHECK(machine.state().progress.refusals.size() == 2);
  CHECK(learned() == 11);
  order({{"op", "rebuild"}, {"block", spec->block}, {"force", true}});
  run();
  CHECK(learned() == 10);
}

TEST_CASE_FIXTURE(RunningWorld, "more shards keep what was learned, each its own users") {
  rate_many(50);
  machine.stop();
  configure(rating_spec({{"shards", 2}}));
  machine.start(spec);
  rate_many(50);
  CHECK(learned() + machine.state(1).progress.counts.learned == 100);
  for (const int shard : {0, 1}) {
    const std::set<std::string> users = keys_of(*machine.state(shard).model);
    CHECK_FALSE(users.empty());
    for (const std::string& user : users) CHECK(stream::partition_of(user, 2) == shard);
  }
  cluster.add({"ratings", 1 - stream::partition_of("u", 2)}, "", R"({"user":"u","item":"m","rating":3})");
  run();
  CHECK(published(topics.rejected).at(0)["cause"] == "misplaced");
}

TEST_CASE_FIXTURE(RunningWorld, "a full disk costs snapshots, and no event") {
  machine.options.snapshots.interval_ms = 1000;
  rate_many(1);
  std::filesystem::remove_all(machine.folder.path());
  rate_many(10);
  CHECK(machine.shards[0].context().status().snapshot_failures > 0);
  machine.stop();
  machine.start(spec);
  run();
  CHECK(learned() == 11);
}

}  // namespace
}  // namespace freshet::testing
