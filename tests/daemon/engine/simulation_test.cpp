// Real shards on a log in memory. Any call to the log may fail before or after it takes effect, kill its
// machine, or freeze it while the others go on. SEEDS=N runs more seeds, and FIRST_SEED=N starts at N, with
// the log shown.

#include <fstream>

#include "online_models/core/outbox.hpp"
#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {
namespace {

/// Not a std::exception, so that nothing in the engine catches it.
struct Killed {};

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed)
      : random_(seed),
        world_(1 + static_cast<int>(random_.below(3)), rating_spec({{"shards", 1 + random_.below(2)}})),
        with_orders_(random_.below(2) == 0),
        fault_rate_(0.001 * (1 + random_.below(30))) {
    world_.cluster.random = Random(random_.next());
    for (Machine& machine : world_.machines) {
      machine.options.snapshots = {
          .keep = 2, .interval_ms = 100 + random_.below(2000), .erase_within_ms = 2000};
      machine.log.hazard = [this, &machine] { strike(machine); };
    }
  }

  void run() {
    for (int i = 0; i < 1000; ++i) tick();
    fault_rate_ = 0;
    for (Machine& machine : world_.machines) {
      if (machine.shards.empty()) machine.start(world_.spec);
    }
    world_.rebalance();
    world_.run(150, 200);

    check_published(world_.topics.predictions, valid_);
    check_published(world_.topics.rejected, invalid_);
    for (int shard = 0; shard < world_.spec->shards; ++shard) check_state(shard);
  }

  std::uint64_t faults = 0;

 private:
  bool chance(double probability) { return random_.uniform() < probability; }

  void tick() {
    world_.cluster.now_ms += random_.below(30);
    if (chance(0.15)) produce();
    if (with_orders_ && chance(0.005)) give_order();
    if (chance(world_.wants_rebalance() ? 0.2 : 0.003)) world_.rebalance();

    Machine& machine = world_.machines[random_.below(world_.machines.size())];
    if (machine.frozen) return;
    if (machine.shards.empty()) return chance(0.3) ? machine.start(world_.spec) : void();
    try {
      if (chance(0.003)) return machine.stop();
      for (engine::Shard& shard : machine.shards) shard.step();
    } catch (const Killed&) {
      machine.shards.clear();
      if (chance(0.25)) machine.lose_disk();
      if (chance(0.25)) damage_snapshot(machine);
    }
  }

  void strike(Machine& machine) {
    if (!chance(fault_rate_)) return;
    ++faults;
    if (chance(0.4)) throw Killed{};
    if (chance(0.7)) throw stream::LogError("injected");
    machine.frozen = true;
    world_.rebalance();
    for (auto ticks = random_.below(60); ticks > 0; --ticks) tick();
    machine.frozen = false;
  }

  void damage_snapshot(const Machine& machine) {
    const engine::SnapshotFile file(machine.folder.path(), "ratings", 0);
    if (!std::filesystem::exists(file.path())) return;
    const auto at = random_.below(std::filesystem::file_size(file.path()));
    if (chance(0.5)) return std::filesystem::resize_file(file.path(), at);
    std::fstream(file.path()).seekp(at) << "damage";
  }

  void produce() {
    const std::string user = fmt::format("u{}", random_.below(20));
    if (chance(0.05)) return void(invalid_.insert(world_.produce(user, "{broken")));
    valid_.insert(world_.rate(user, fmt::format("m{}", random_.below(10)), 1 + random_.below(5),
                              world_.cluster.now_ms - random_.below(100)));
  }

  /// An erased user's event may be learned or skipped, so it is in neither list.
  void give_order() {
    if (chance(0.5)) return world_.order({{"op", "snapshot"}, {"id", world_.cluster.now_ms}});
    const std::string user = fmt::format("erased{}", erased_.size());
    world_.rate(user, "m1", 3, world_.cluster.now_ms);
    world_.order({{"op", "erase"}, {"key", *erased_.insert(user).first}});
  }

  void check_published(const std::string& topic, const std::multiset<std::string>& wanted) const {
    std::multiset<std::string> ids;
    for (const Json& record : world_.published(topic)) {
      if (!erased_.contains(record.value("user", ""))) ids.insert(record["id"].get<std::string>());
    }
    REQUIRE(ids.size() == wanted.size());
    REQUIRE((ids == wanted));
  }

  void check_state(int shard) const {
    const engine::ShardState& first = world_.machines.front().state(shard);
    const std::string bytes = save_to_string(*first.model);
    for (const Machine& machine : world_.machines)
      REQUIRE((save_to_string(*machine.state(shard).model) == bytes));
    for (const std::string& user : keys_of(*first.model)) REQUIRE_FALSE(erased_.contains(user));
    if (with_orders_) return;

    // A model that never failed, given the events in the order published, says and holds the same.
    const auto unbroken = world_.spec->make_model();
    Outbox outbox;
    for (const Json& record : world_.published(world_.topics.predictions)) {
      const std::string user = record["user"];
      if (stream::partition_of(user, world_.spec->shards) != shard) continue;
      unbroken->learn({user, record["item"].get<std::string>(), record["rating"], record["ts"], record["ts"]},
                      outbox);
      REQUIRE(Json::parse(outbox[outbox.size() - 1].json)["predicted"] == record["predicted"]);
    }
    REQUIRE(first.progress.counts.learned == outbox.size());
    REQUIRE((save_to_string(*unbroken) == bytes));
  }

  Random random_;
  World world_;
  bool with_orders_;
  double fault_rate_;
  std::multiset<std::string> valid_;
  std::multiset<std::string> invalid_;
  std::set<std::string> erased_;
};

std::uint64_t number_in_variable(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoull(text);
}

TEST_CASE("through any faults, each event is learned once and published once") {
  const std::uint64_t first = number_in_variable("FIRST_SEED", 1);
  const std::uint64_t seeds = number_in_variable("SEEDS", 200);
  std::uint64_t faults = 0;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    CAPTURE(seed);
    Simulation simulation(seed);
    simulation.run();
    faults += simulation.faults;
  }
  MESSAGE(faults, " faults in ", seeds, " seeds");
  CHECK(faults > seeds);
}

}  // namespace
}  // namespace freshet::testing
