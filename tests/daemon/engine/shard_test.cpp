#include "online_models/core/hash.hpp"
#include "tests/daemon/engine/world.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {
namespace {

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
  cluster.record_limit = 4'000'000;
  rate_many(20);
  const std::string before = model_bytes();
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
  CHECK((model_bytes() == before));
}

TEST_CASE_FIXTURE(RunningWorld, "a repeated event_id is dropped, also after a crash") {
  for (int life = 0; life < 2; ++life) {
    produce("u", R"({"user":"u","item":"m","rating":3,"event_id":"e1"})");
    run();
    CHECK(learned() == 1);
    machine.kill();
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
  const std::string before = model_bytes();
  machine.kill();
  machine.lose_disk();
  auto& chunks = cluster.shelves.at({topics.snapshots, 0}).records;
  REQUIRE(cluster.shelves.at({topics.journal, 0}).extent.low > 0);

  SUBCASE("one is damaged") {
    chunks.back().value[chunks.back().value.size() / 2] ^= 1;
    machine.start(spec);
    run();
    CHECK((model_bytes() == before));
  }
  SUBCASE("with all damaged, it never starts afresh") {
    for (auto& chunk : chunks) chunk.value.resize(chunk.value.size() / 2);
    machine.start(spec);
    run();
    CHECK_FALSE(machine.shard().state().ready());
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

TEST_CASE_FIXTURE(RunningWorld, "a rollback returns to the snapshot's state, and outlasts a crash") {
  rate_many(10);
  const std::string saved = model_bytes();
  const std::int64_t id = save_snapshot();
  rate_many(10);
  command(commands::Restore{id});
  run();
  machine.kill();
  machine.start(spec);
  run();
  CHECK((model_bytes() == saved));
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
  command(commands::Describe::of(*commands::find_command(*spec->kind, "items", false),
                                 shown.extract(shown.begin()).value(), {{"hidden", true}}));
  command(commands::Restore{id});
  run();
  CHECK(listed() == shown);
  command(rebuild(engine::ReadFrom::end));
  run();
  CHECK(listed().empty());
  command(rebuild());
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
  command(commands::Resume{engine::ReadFrom::start});
  run();
  CHECK(machine.problem().empty());
  CHECK(learned() == 12);
}

TEST_CASE_FIXTURE(RunningWorld, "a topic that the settings leave out for a while is not learned twice") {
  rate_many(10);
  command(commands::Reconfigure{engine::store_settings(*rating_spec({{"topics", "mistyped"}}))});
  run();
  rate_many(5);
  CHECK(learned() == 10);
  command(commands::Reconfigure{engine::store_settings(*spec)});
  run();
  CHECK(learned() == 15);
}

TEST_CASE_FIXTURE(RunningWorld, "a rebuild that would lose what was posted must be forced") {
  machine.options.snapshots.interval_ms = 1000;
  cluster.add({topics.inbox, 0}, "u", R"({"user":"u","item":"m","rating":3})");
  for (int i = 0; i < 5; ++i) rate_many(2);
  for (int i = 0; i < 2; ++i) command(rebuild());
  run();
  CHECK(machine.state().progress.refusals.size() == 2);
  CHECK(learned() == 11);
  command(rebuild(engine::ReadFrom::start, true));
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

TEST_CASE_FIXTURE(RunningWorld, "a rollback during a rebuild calls it off") {
  rate_many(200);
  const std::int64_t id = save_snapshot();
  command(rebuild());
  command(commands::Restore{id});
  run();
  CHECK(machine.state().lineage.generation == 2);
  CHECK(machine.state().progress.relearning.refusal == "the model was rolled back meanwhile");
  CHECK(learned() == 200);
}

TEST_CASE_FIXTURE(RunningWorld, "a deleted inbox stops the model until it is resumed, and costs it nothing") {
  rate_many(10);
  cluster.remove(topics.inbox);
  rate_many(5);
  CHECK(machine.problem().find("inbox was deleted") != std::string::npos);
  machine.kill();
  machine.start(spec);
  rate_many(5);
  CHECK(learned() == 10);
  command(commands::Resume{engine::ReadFrom::start});
  run();
  CHECK(machine.problem().empty());
  CHECK(learned() == 20);
}

TEST_CASE_FIXTURE(RunningWorld, "a shard shows as stopped while its thread or a partition is stuck") {
  rate_many(10);
  SUBCASE("its thread") { cluster.now_ms += machine.options.stall_limit_ms(); }
  SUBCASE("a partition") {
    for (int number = 0; number < kInputPartitions; ++number)
      cluster.add({"ratings", number}, "", R"({"user":"u","item":"m","rating":3})");
    machine.log.delayed = {{"ratings", 2}};
    run(400, 100);
    CHECK(machine.problem().find("ratings/2") != std::string::npos);
  }
  CHECK_FALSE(machine.problem().empty());
  machine.log.delayed.clear();
  run();
  CHECK(machine.problem().empty());
}

TEST_CASE_FIXTURE(RunningWorld, "a failure that recurs shows all the time") {
  rate_many(10);
  cluster.record_limit = 100;
  rate_many(10);
  for (int look = 0; look < 2000; ++look) {
    run(1);
    REQUIRE(machine.problem() == "a record is too large");
  }
}

TEST_CASE_FIXTURE(RunningWorld, "journal records, snapshots and rejections fit the least limit of a topic") {
  cluster.record_limit = stream::kLeastRecordLimit;
  for (int i = 0; i < 3000; ++i) rate(fmt::format("{:0>400}", i), "m", 3, cluster.now_ms);
  produce("u", std::string(250'000, '\1'));
  run(3000, 0);
  save_snapshot();
  CHECK(machine.shard().status().recoveries + machine.shard().status().snapshot_failures == 0);
  CHECK(learned() == 3000);
  CHECK(published(topics.rejected).at(0)["truncated"] == true);
}

TEST_CASE_FIXTURE(RunningWorld, "a trim that timed out is tried again, and holds up no snapshot") {
  machine.options.snapshots.interval_ms = 1000;
  int trims = 0;
  machine.log.trim_hazard = [&] {
    if (++trims == 1) throw stream::LogError("timed out");
  };
  for (int i = 0; i < 5; ++i) rate_many(5);
  CHECK(machine.shard().status().snapshot_failures == 1);
  CHECK(machine.shard().status().snapshot_ms > cluster.now_ms - 5000);
  CHECK(cluster.shelves.at({topics.journal, 0}).extent.low > 0);
}

TEST_CASE_FIXTURE(RunningWorld,
                  "without the right to trim, snapshots do not pile up; with it, the log is trimmed") {
  machine.options.snapshots.interval_ms = 1000;
  for (int i = 0; i < 3; ++i) rate_many(5);
  machine.log.trim_hazard = [] { throw stream::LogRefusal("not allowed"); };
  rate_many(5);
  const stream::Extent& chunks = cluster.shelves.at({topics.snapshots, 0}).extent;
  const stream::Extent before = chunks;
  run(3600, 1000);
  CHECK(chunks.high == before.high);
  machine.log.trim_hazard = [] {};
  run(600, 1000);
  CHECK(chunks.low > before.low);
}

TEST_CASE_FIXTURE(RunningWorld, "a snapshot that was asked for is taken, though the owner dies first") {
  rate_many(5);
  command(commands::SaveSnapshot{cluster.now_ms});
  while (machine.state().progress.wanted_snapshot == 0) run(1);
  machine.kill();
  machine.start(spec);
  run();
  CHECK(std::ranges::count(machine.shard().storage().snapshots.read_manifests(0), 1U,
                           &engine::Manifest::saved) == 1);
}

TEST_CASE_FIXTURE(RunningWorld, "a full disk costs snapshots, and no event") {
  machine.options.snapshots.interval_ms = 1000;
  rate_many(1);
  std::filesystem::remove_all(machine.folder.path());
  rate_many(10);
  CHECK(machine.shard().status().snapshot_failures > 0);
  machine.stop();
  machine.start(spec);
  run();
  CHECK(learned() == 11);
}

}  // namespace
}  // namespace freshet::testing
