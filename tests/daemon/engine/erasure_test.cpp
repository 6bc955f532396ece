#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {
namespace {

struct WorldWithSomebody : RunningWorld {
  WorldWithSomebody() {
    rate("somebody", "m", 3, cluster.now_ms);
    rate_many(10);
  }

  /// Whether a topic of Freshet's, short of what was trimmed, or the data folder has the id in it.
  [[nodiscard]] bool stores_the_id() const {
    for (const std::string& topic : {topics.journal, topics.inbox, topics.snapshots, topics.erasures}) {
      for (int number = 0; number < cluster.partition_count(topic); ++number) {
        const auto& [records, extent] = cluster.shelves.at({topic, number});
        for (const auto& record : records) {
          if (record.offset >= extent.low && record.value.find("somebody") != std::string::npos) return true;
        }
      }
    }
    std::string file;
    machine.shard().storage().file.copy_to([&](std::string_view bytes) { file += bytes; });
    return file.find("somebody") != std::string::npos;
  }

  [[nodiscard]] bool knows_somebody() const { return keys_of(*machine.state().model).contains("somebody"); }

  /// From a producer whose clock is 59 minutes ahead.
  void rate_ahead(const std::string& user) {
    constexpr std::int64_t kAheadMs = 3'540'000;
    const std::int64_t now_ms = std::exchange(cluster.now_ms, cluster.now_ms + kAheadMs);
    rate(user, "m", 3, now_ms);
    cluster.now_ms = now_ms;
  }

  void switch_to(const engine::SpecPointer& other) {
    machine.stop();
    configure(other);
    machine.start(spec);
    run();
  }
};

TEST_CASE_FIXTURE(WorldWithSomebody, "an erased user leaves the snapshots and the journal in time") {
  machine.options.snapshots.erase_within_ms = 60'000;
  save_snapshot();
  REQUIRE(stores_the_id());
  erase("somebody");
  SUBCASE("as it is") {}
  SUBCASE("though a rebuild reads the command again") { command(rebuild()); }
  run(600, 100);
  CHECK_FALSE(stores_the_id());
}

TEST_CASE_FIXTURE(WorldWithSomebody, "an erasure survives a rollback and a rebuild") {
  const std::int64_t id = save_snapshot();
  erase("somebody");
  run();
  SUBCASE("rollback") { command(commands::Restore{id}); }
  SUBCASE("rollback that learns again") { command(commands::Restore{id, true}); }
  SUBCASE("rebuild") { command(rebuild()); }
  run();
  CHECK(machine.state().lineage.generation == 2);
  CHECK(keys_of(*machine.state().model).size() == 7);
  CHECK_FALSE(knows_somebody());
}

TEST_CASE_FIXTURE(WorldWithSomebody,
                  "a user who came back outlasts a fuller copy of the request, and a rollback") {
  // As a release that kept no offsets carries it out.
  const commands::Erase request{
      .key_hash = hash_bytes("somebody"), .key = "somebody", .time_ms = cluster.now_ms};
  command(request);
  run();
  rate("somebody", "m", 3, cluster.now_ms);
  run();
  const std::int64_t id = save_snapshot();
  commands::Erase copy{.key_hash = request.key_hash, .time_ms = request.time_ms};
  copy.ends["ratings"] = {machine.log.topic_id("ratings"), std::vector<std::int64_t>(kInputPartitions, 1)};
  cluster.add({topics.erasures, 0}, "", commands::encode(copy));
  run();
  CHECK(knows_somebody());
  command(commands::Restore{id});
  run();
  CHECK(knows_somebody());
}

TEST_CASE_FIXTURE(WorldWithSomebody, "a model that is added later neither learns nor names an erased user") {
  rate("somebody", "m", 1e9, cluster.now_ms);
  produce("somebody", R"({"user":"somebody","item":"m","rating":"none"})");
  erase("somebody");
  run();
  SUBCASE("as it is") {}
  SUBCASE("though the topic of erasures was deleted") {
    cluster.remove(topics.erasures);
    run();
  }
  switch_to(rating_spec(Json::object(), "later"));
  CHECK(learned() == 10);
  CHECK(published(topics.predictions).size() == 10);
  CHECK(published(topics.rejected).empty());
}

TEST_CASE_FIXTURE(WorldWithSomebody, "a model that was not running forgets the user when it runs again") {
  const engine::SpecPointer first = spec;
  switch_to(rating_spec(Json::object(), "other"));
  erase("somebody");
  switch_to(first);
  CHECK(learned() == 11);
  CHECK_FALSE(knows_somebody());
}

TEST_CASE_FIXTURE(WorldWithSomebody,
                  "an erasure covers what the log held, whatever the producers' clocks say") {
  rate_ahead("u1");
  run();
  rate_ahead("somebody");
  erase("somebody");
  run();
  CHECK_FALSE(knows_somebody());

  rate("somebody", "m2", 3, cluster.now_ms);
  run();
  CHECK(knows_somebody());
  command(rebuild());
  run();
  CHECK(knows_somebody());
  CHECK(learned() == 12);
}

}  // namespace
}  // namespace freshet::testing
