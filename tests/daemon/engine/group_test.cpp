#include "online_models/core/settings_reader.hpp"
#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {
namespace {

struct WorldWithStandby : RunningWorld {
  static constexpr int kUsers = 300;

  WorldWithStandby() : RunningWorld(2) {
    rate_many(kUsers, kUsers);
    size = machine.state().model->memory_bytes();
  }

  /// Lets the group hand the shard out anew, many times.
  void shuffle() {
    for (int round = 0; round < 10; ++round) {
      cluster.rebalance();
      rate_many(1);
    }
  }

  Machine& standby = machines.back();
  std::uint64_t size;
};

TEST_CASE_FIXTURE(WorldWithStandby, "a smaller standby that joins changes nothing") {
  const std::uint64_t limit = machine.state().memory_limit();
  SUBCASE("it can hold the shard") {
    standby.options.memory = {.room_bytes = 2 * size, .share_bytes = size / 4};
    standby.start(spec);
    shuffle();
    CHECK((model_bytes(1) == model_bytes()));
  }
  SUBCASE("it states a lower limit") {
    standby.start(rating_spec({{"max_memory", "100kB"}}));
    shuffle();
  }
  SUBCASE("it cannot hold the shard, says so, and is not given it") {
    standby.options.memory = {.room_bytes = size / 2, .share_bytes = size / 4};
    standby.start(spec);
    shuffle();
    CHECK(standby.problem().find("cannot hold") != std::string::npos);
    CHECK_FALSE(standby.shard().held());
  }
  CHECK(learned() == kUsers + 10);
  CHECK(keys_of(*machine.state().model).size() == kUsers);
  CHECK(machine.state().memory_limit() == limit);
}

TEST_CASE_FIXTURE(WorldWithStandby,
                  "a smaller machine on its own shrinks nothing, and its limit does not outlast it") {
  machine.stop();
  standby.options.memory = {.room_bytes = 2 * size, .share_bytes = size / 4};
  standby.start(spec);
  run();
  CHECK(standby.state().memory_limit() == size);
  CHECK(keys_of(*standby.state().model).size() == kUsers);
  machine.start(spec);
  run();
  CHECK(machine.state().memory_limit() == machine.options.memory.share_bytes);
}

TEST_CASE_FIXTURE(WorldWithStandby, "an owner that a shard outgrows hands it to a larger instance") {
  standby.options.memory = {.room_bytes = size / 4 * 5, .share_bytes = size / 4};
  standby.start(spec);
  for (run(); !standby.owns(); run()) cluster.rebalance();
  rate_many(3 * kUsers, 3 * kUsers);
  run(1000);
  CHECK(machine.owns());
  CHECK(keys_of(*machine.state().model).size() == 3 * kUsers);
}

TEST_CASE_FIXTURE(WorldWithStandby, "with no instance that can hold it, a shard stops and says why") {
  machine.stop();
  standby.options.memory = {.room_bytes = size / 2, .share_bytes = size / 4};
  standby.start(spec);
  run();
  CHECK(standby.shard().held());
  CHECK(standby.problem().find("cannot hold") != std::string::npos);
}

TEST_CASE_FIXTURE(WorldWithStandby, "the last resort holds more than it would beside a larger instance") {
  standby.options.memory = {.room_bytes = size / 2, .share_bytes = size / 4, .last_resort_bytes = size};
  standby.start(spec);
  run();
  CHECK_FALSE(standby.shard().held());
  machine.stop();
  run(1000);
  CHECK(standby.owns());
  CHECK(keys_of(*standby.state().model).size() == kUsers);
}

TEST_CASE_FIXTURE(WorldWithStandby, "a shard that has outgrown its machine goes on under a lower limit") {
  machine.stop();
  machine.options.memory = {.room_bytes = 3 * size};
  machine.start(rating_spec({{"max_memory", "1GB"}}));
  run();
  for (int user = 0; user < 10 * kUsers; ++user)
    cluster.add(
        {topics.inbox, 0}, "",
        Json{{"user", std::to_string(user)}, {"item", "m1"}, {"rating", 3}, {"ts", cluster.now_ms}}.dump());
  run(3000);
  REQUIRE(machine.problem().find("lower models.ratings.max_memory") != std::string::npos);
  machine.stop();
  machine.start(rating_spec({{"max_memory", std::to_string(2 * size) + "B"}}));
  run(3000);
  CHECK(learned() == 11 * kUsers);
}

TEST_CASE_FIXTURE(WorldWithStandby,
                  "an instance whose topics share nothing with the journal's must confirm that") {
  const engine::SpecPointer other = rating_spec({{"topics", "another"}});
  bool replicate = true;
  SUBCASE("one that follows") {}
  SUBCASE("one that does not") { replicate = false; }
  standby.start(other, replicate);
  CHECK_THROWS_WITH_AS(run(), doctest::Contains("--change-topics"), SettingsError);
  CHECK(cluster.seats.size() == 1);

  machine.stop();
  standby.options.change_topics = true;
  standby.start(other, replicate);
  run();
  CHECK(standby.state().spec->topics == other->topics);
  standby.options.change_topics = false;
  standby.start(other, replicate);
  CHECK_NOTHROW(run());
}

}  // namespace
}  // namespace freshet::testing
