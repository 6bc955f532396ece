// Real shards of every kind on a log in memory, on machines of unequal memory, through every command. Any
// call to the log may fail before or after it takes effect, kill its machine, or freeze it while the others
// go on. SEEDS=N runs more seeds, and FIRST_SEED=N starts at N, with the log shown.

#include <fstream>

#include "daemon/engine/snapshots/generations.hpp"
#include "online_models/core/settings_reader.hpp"
#include "tests/daemon/engine/unbroken_run.hpp"

namespace freshet::testing {
namespace {

/// Not a std::exception, so that nothing in the engine catches it.
struct Killed {};

/// A model, another method for a rebuild, and changes of settings that its state can take.
struct Workload {
  Json block;
  std::string other_method;
  std::vector<Json> changes;
};

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all{
      {{{"kind", "rating"}, {"method", "sgd"}}, "kalman", {{{"publish_top", 2}}, {{"lists", "sequence"}}}},
      {{{"kind", "play"}, {"method", "reranked"}}, "embedding", {{{"publish_top", 2}}, {{"context", 3}}}},
      {{{"kind", "traffic"}, {"method", "auto"}}, "window", {{{"publish_steps", 3}}, {{"history", 20}}}},
      {{{"kind", "traffic"},
        {"method", "exponential_decay"},
        {"step", "1s"},
        {"aggregate", "count"},
        {"grace", "1s"},
        {"silent_slots", 5}},
       "auto",
       {{{"grace", "200ms"}}, {{"alpha", 0.5}}}}};
  return all;
}

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed)
      : random_(seed),
        workload_(workloads()[seed % workloads().size()]),
        method_(workload_.block["method"]),
        shards_(1 + static_cast<int>(random_.below(2))),
        world_(1 + static_cast<int>(random_.below(3)), make_spec()),
        fault_rate_(0.0003 * (1 + random_.below(30))),
        command_rate_(0.005 * random_.below(5)) {
    world_.cluster.random = Random(random_.next());
    for (Machine& machine : world_.machines) {
      machine.options.snapshots = {
          .keep = 2, .interval_ms = 100 + random_.below(2000), .erase_within_ms = 2000};
      machine.log.hazard = [this, &machine] { strike(machine); };
      // From too small for a few keys to enough for all. The first machine can always hold what there is.
      const std::uint64_t share = std::uint64_t{1000} << 2 * random_.below(7);
      machine.options.memory.share_bytes = share;
      if (&machine != &world_.machines.front())
        machine.options.memory.room_bytes = machine.options.memory.last_resort_bytes = 2 * share;
    }
  }

  void run(std::map<std::string, int>& exercised) {
    for (int i = 0; i < 1000; ++i) tick();
    fault_rate_ = command_rate_ = 0;
    settle();

    const UnbrokenRun unbroken(world_, sent_);
    check_published(unbroken.published);
    for (int shard = 0; shard < shards_; ++shard) {
      check_machines(shard, unbroken.shards[shard]);
      check_events(shard, unbroken.shards[shard]);
      exercised["shards with evictions"] +=
          unbroken.shards[shard].model->report().counters.at("evictions") > 0 ? 1 : 0;
    }
    for (const auto& [change, count] : unbroken.exercised) exercised[change] += count;
    exercised["faults"] += faults_;
    exercised["shards declined"] += declined_;
  }

 private:
  bool chance(double probability) { return random_.uniform() < probability; }
  template <class Items>
  auto& any_of(Items& items) {
    return items[random_.below(items.size())];
  }

  [[nodiscard]] engine::SpecPointer make_spec() const {
    Json block = workload_.block;
    block.update({{"topics", "ratings"}, {"shards", shards_}, {"method", method_}});
    block.update(change_);
    return engine::read_model_spec("model", block);
  }

  void tick() {
    MemoryCluster& cluster = world_.cluster;
    cluster.now_ms += random_.below(30);
    if (chance(0.15)) send_event();
    if (chance(command_rate_)) give_command();
    if (chance(cluster.wants_rebalance() ? 0.2 : 0.003)) cluster.rebalance();

    Machine& machine = any_of(world_.machines);
    if (machine.log.frozen) return;
    if (!machine.process) return chance(0.3) ? machine.start(make_spec(), chance(0.8)) : void();
    try {
      chance(0.003) ? machine.stop() : step(machine);
    } catch (const Killed&) {
      machine.kill();
      if (chance(0.25)) machine.lose_disk();
      if (chance(0.25)) damage_snapshot(machine);
    }
  }

  void step(Machine& machine) {
    try {
      machine.step();
    } catch (const SettingsError&) {
      // Its settings are from before or after a rebuild, so it is started again with the others.
      const bool first =
          machine.process->models.front().spec->method == workload_.block["method"].get<std::string>();
      method_ = first ? workload_.other_method : workload_.block["method"].get<std::string>();
      return machine.kill();
    }
    for (const engine::Shard& shard : machine.shards()) {
      const engine::ShardStatus status = shard.status();
      if (status.divergences > 0 || status.problem.find("a bug") != std::string::npos) FAIL(status.problem);
    }
  }

  /// With no more faults, until every machine has had time to do all that waits.
  void settle() {
    for (int quiet_steps = 0, steps = 0; quiet_steps < 150; ++steps) {
      REQUIRE(steps < 5000);
      const std::size_t journaled = journaled_records();
      world_.cluster.now_ms += 100;
      if (world_.cluster.wants_rebalance()) world_.cluster.rebalance();
      for (Machine& machine : world_.machines) {
        if (!machine.process) machine.start(make_spec());
        step(machine);
        if (!machine.process) quiet_steps = 0;
      }
      quiet_steps = journaled == journaled_records() ? quiet_steps + 1 : 0;
    }
  }

  [[nodiscard]] std::size_t journaled_records() const {
    std::size_t count = 0;
    for (int shard = 0; shard < shards_; ++shard)
      count += world_.cluster.shelves.at({world_.topics.journal, shard}).records.size();
    return count;
  }

  void strike(Machine& machine) {
    if (!chance(fault_rate_)) return;
    ++faults_;
    if (chance(0.4)) throw Killed{};
    if (chance(0.7)) throw stream::LogError("injected");
    machine.log.frozen = true;
    world_.cluster.rebalance();
    for (auto ticks = random_.below(60); ticks > 0; --ticks) tick();
    machine.log.frozen = false;
  }

  void damage_snapshot(const Machine& machine) {
    const engine::SnapshotFile file(machine.folder.path(), "model", 0);
    if (!file.exists()) return;
    const auto at = random_.below(std::filesystem::file_size(file.path()));
    if (chance(0.5)) return std::filesystem::resize_file(file.path(), at);
    std::fstream(file.path()).seekp(at) << "damage";
  }

  std::string any_key() { return fmt::format("k{}", random_.below(world_.spec->has_users() ? 20 : 5)); }

  Json event_json(const std::string& key, std::int64_t ts_ms) {
    const EventShape& fields = world_.spec->kind->fields;
    Json event{{fields.key.name, key}, {"ts", ts_ms}};
    if (!fields.item.name.empty()) event[fields.item.name] = fmt::format("m{}", random_.below(10));
    if (!fields.value.name.empty()) event[fields.value.name] = 1 + random_.below(5);
    return event;
  }

  void send_event() {
    MemoryCluster& cluster = world_.cluster;
    const EventName name(any_key(), cluster.now_ms - random_.below(100));
    const std::string& key = name.first;
    if (chance(0.05)) return broken_.push_back(world_.produce(key, "{broken"));
    if (sent_.contains(name)) return;
    const Json event = event_json(key, name.second);
    const bool posted = chance(0.2);
    const stream::Partition partition{posted ? world_.topics.inbox : "ratings",
                                      stream::partition_of(key, posted ? shards_ : World::kInputPartitions)};
    sent_[name] = {fmt::format("{}/{}/", partition.topic, partition.number),
                   cluster.add(partition, key, event.dump()), cluster.now_ms, posted};
  }

  void give_command() {
    const std::int64_t now_ms = world_.cluster.now_ms;
    switch (random_.below(9)) {
      case 0:
        return world_.command(commands::SaveSnapshot{now_ms});
      case 1:
        reads_again_ = true;
        return world_.command(commands::Restore{now_ms - random_.below(3000), chance(0.5)});
      case 2:
        return rebuild();
      case 3:
        return split();
      case 4:
        change_ =
            chance(0.2) ? Json{{"max_memory", fmt::format("{}B", kStatedLimit)}} : any_of(workload_.changes);
        return chance(0.5) ? world_.command(commands::Reconfigure{engine::store_settings(*make_spec())})
                           : void();
      case 5:
        return world_.command(commands::Describe{
            Json{{"op", "put"}, {"collection", "items"}, {"id", "m1"}, {"body", {{"hidden", chance(0.5)}}}}
                .dump()});
      case 6:
        return world_.backfill(random_.next(), {event_json(any_key(), now_ms - 3'600'000)});
      default:
        if (!world_.spec->has_users()) return;
        const std::string user = any_key();
        erased_ms_[user] = now_ms;
        return world_.erase(user);
    }
  }

  void rebuild() {
    reads_again_ = true;
    method_ = chance(0.5) ? workload_.other_method : workload_.block["method"].get<std::string>();
    world_.command(commands::Rebuild{engine::store_settings(*make_spec()),
                                     chance(0.7) ? engine::ReadFrom::start : engine::ReadFrom::end, true});
  }

  /// Every instance is stopped for it.
  void split() {
    MemoryLog log(world_.cluster);
    if (shards_ == World::kInputPartitions || engine::is_half_split(log, world_.topics, shards_) ||
        std::ranges::any_of(world_.machines, [](const Machine& machine) { return machine.log.frozen; }))
      return;
    for (Machine& machine : world_.machines) machine.kill();
    shards_ *= 2;
    world_.configure(make_spec());
  }

  void check_published(const RecordsByKey& unbroken) {
    RecordsByKey published;
    for (const auto& record : world_.cluster.shelves.at({world_.topics.predictions, 0}).records)
      published[record.key].push_back(record.value);
    REQUIRE((published == unbroken));

    for (const Json& record : world_.published(world_.topics.rejected)) {
      if (record["cause"] != "command") rejected_.insert(record["id"].get<std::string>());
    }
    if (reads_again_) return;
    REQUIRE(std::ranges::adjacent_find(rejected_) == rejected_.end());
    for (const std::string& id : broken_) REQUIRE(rejected_.contains(id));
  }

  void check_machines(int shard, const UnbrokenRun::State& unbroken) {
    const std::string bytes = save_to_string(*unbroken.model);
    int owners = 0;
    for (const Machine& machine : world_.machines) {
      const engine::ShardStatus status = machine.shard(shard).status();
      owners += machine.owns(shard) ? 1 : 0;
      declined_ += status.unfit == engine::ShardStatus::Unfit::too_large ? 1 : 0;
      if (!machine.shard(shard).held()) continue;
      REQUIRE(status.problem == "");
      REQUIRE((save_to_string(*machine.state(shard).model) == bytes));
    }
    REQUIRE(owners == 1);
  }

  /// Each event was learned once, unless it was rejected, erased, or left out by a command.
  void check_events(int shard, const UnbrokenRun::State& unbroken) const {
    for (const auto& [name, sent] : sent_) {
      if (stream::partition_of(name.first, shards_) != shard) continue;
      INFO(name.first, " at ", name.second, ", ", sent.id_prefix, sent.offset);
      const bool erased = erased_ms_.contains(name.first) && sent.sent_ms <= erased_ms_.at(name.first);
      const bool rejected =
          !world_.spec->has_users() && rejected_.contains(sent.id_prefix + std::to_string(sent.offset));
      REQUIRE((unbroken.learned.contains(name) || unbroken.dropped.contains(name) || erased || rejected));
      if (erased && sent.sent_ms < erased_ms_.at(name.first) && unbroken.held.contains(name.first))
        REQUIRE_FALSE(unbroken.held.at(name.first).contains(name));
    }
  }

  Random random_;
  const Workload& workload_;
  std::string method_;
  Json change_ = Json::object();
  int shards_;
  World world_;
  double fault_rate_;
  double command_rate_;
  int faults_ = 0;
  int declined_ = 0;
  bool reads_again_ = false;
  SentEvents sent_;
  std::vector<std::string> broken_;
  std::multiset<std::string> rejected_;
  std::map<std::string, std::int64_t> erased_ms_;
};

std::uint64_t number_in_variable(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoull(text);
}

TEST_CASE("through any faults and commands, every shard holds and publishes what an unbroken run does") {
  constexpr std::uint64_t kUsualSeeds = 200;
  constexpr std::size_t kThingsToExercise = 14;
  const std::uint64_t first = number_in_variable("FIRST_SEED", 1);
  const std::uint64_t seeds = number_in_variable("SEEDS", kUsualSeeds);
  std::map<std::string, int> exercised;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    CAPTURE(seed);
    Simulation(seed).run(exercised);
  }
  MESSAGE(seeds, " seeds: ", Json(exercised).dump());
  std::erase_if(exercised, [](const auto& entry) { return entry.second == 0; });
  if (seeds >= kUsualSeeds) CHECK(exercised.size() == kThingsToExercise);
}

}  // namespace
}  // namespace freshet::testing
