#include "daemon/engine/snapshots/snapshot_format.hpp"
#include "online_models/kinds.hpp"
#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {
namespace {

using engine::journal::Type;

struct WorldWithFollower : RunningWorld {
  WorldWithFollower() : RunningWorld(2) { rate_many(20); }

  void start_follower() {
    follower.start(spec);
    for (run(); !machine.owns(); run()) cluster.rebalance();
  }

  /// Changes a model behind its learner's back, as a fault of the memory or another build would.
  static void corrupt(const Model& model) { const_cast<Model&>(model).forget("u3"); }

  /// As an owner of that version would write it.
  void append_to_journal(engine::Version version, Type type) {
    const std::uint64_t sequence = machine.state().lineage.sequence + 1;
    cluster.add({topics.journal, 0}, "",
                engine::journal::encode({type, version, sequence, cluster.now_ms, ""}));
  }

  Machine& follower = machines.back();
};

TEST_CASE_FIXTURE(WorldWithFollower, "a follower whose state differs notices within a minute, and reloads") {
  start_follower();
  run(600, 100);
  corrupt(*follower.state().model);
  rate_many(1);
  REQUIRE((model_bytes(1) != model_bytes()) != (follower.shard().status().divergences > 0));
  run(500, 100);
  CHECK(follower.shard().status().divergences == 1);
  CHECK(follower.problem().empty());
  CHECK((model_bytes(1) == model_bytes()));
}

TEST_CASE_FIXTURE(WorldWithFollower,
                  "a follower that starts from a differing file notices, though no event comes") {
  run(600, 100);
  engine::ShardState altered = machine.state();
  corrupt(*altered.model);
  engine::SnapshotFile(follower.folder.path(), "ratings", 0).save(altered);
  follower.start(spec);
  run(600, 100);
  CHECK((model_bytes(1) == model_bytes()));
  CHECK(keys_of(*machine.state().model).contains("u3"));
}

TEST_CASE_FIXTURE(WorldWithFollower,
                  "a follower that cannot reach its owner's state says so, until a snapshot helps") {
  start_follower();
  corrupt(*machine.state().model);
  rate_many(1);
  run(600, 100);
  CHECK(follower.problem().find("differs from its owner's") != std::string::npos);
  CHECK(follower.shard().status().divergences == 1);
  save_snapshot();
  run(700, 100);
  CHECK(follower.problem().empty());
  CHECK((model_bytes(1) == model_bytes()));
}

TEST_CASE_FIXTURE(WorldWithFollower, "what a newer build wrote is named for that, and left alone") {
  engine::Version newer = spec->version();
  std::string words;
  SUBCASE("a newer format") {
    ++newer.format;
    words = fmt::format("format {}, and this build reads up to {}", newer.format, engine::kFormat);
  }
  SUBCASE("a newer revision") {
    ++newer.revision;
    words = fmt::format("revision {}, and this build has {}", newer.revision, newer.revision - 1);
  }
  append_to_journal(newer, Type::takeover);
  machine.kill();
  const stream::Extent before = cluster.shelves.at({topics.journal, 0}).extent;
  follower.start(spec);
  run();
  CHECK(follower.problem().find(words) != std::string::npos);
  for (const char* unfit : {"damaged", "delet"}) CHECK(follower.problem().find(unfit) == std::string::npos);
  CHECK(cluster.shelves.at({topics.journal, 0}).extent.high == before.high);
  CHECK(cluster.members.at(0).partitions == std::vector<stream::Partition>{{topics.inbox, 0}});
}

/// A build that differs from this one in the revision of its methods.
struct OlderBuild {
  explicit OlderBuild(World& world) : log(world.cluster) {
    engine::Instance instance = engine::Instance::of({}, {world.spec});
    for (auto& entry : instance.revisions) --entry.second;
    membership = log.join({"freshet", {world.topics.manifests}, instance.label()}, [] {});
  }

  MemoryLog log;
  std::unique_ptr<stream::Membership> membership;
};

TEST_CASE_FIXTURE(WorldWithFollower,
                  "a newer build follows an older one, and takes over only when that has gone") {
  machine.stop();
  std::optional<OlderBuild> older(std::in_place, *this);
  engine::Version older_version = spec->version();
  --older_version.revision;
  for (auto& stored : cluster.shelves.at({topics.journal, 0}).records) {
    engine::journal::Record record = engine::journal::decode(stored.value);
    record.version = older_version;
    stored.value = engine::journal::encode(record);
  }
  const std::size_t snapshots = cluster.shelves.at({topics.manifests, 0}).records.size();
  follower.start(spec);
  for (int round = 0; round < 10; ++round) {
    cluster.rebalance();
    rate_many(1);
    REQUIRE(older->membership->assignment().partitions.size() == 1);
    REQUIRE(follower.state().progress.counts.learned == 20);
  }
  older.reset();
  run();
  CHECK(follower.state().progress.counts.learned == 30);
  CHECK(cluster.shelves.at({topics.manifests, 0}).records.size() == snapshots + 1);
}

TEST_CASE("stored settings change only with their version") {
  // If this fails, raise kSettingsVersion, add a migration that fills in or drops the keys, and renew the
  // list.
  REQUIRE(engine::kSettingsVersion == 3);
  const std::map<std::string, std::string> kept{
      {"rating",
       "bias_penalty bias_rate event_id_window experience experience_rate factor_day factor_day_rate "
       "factor_drift factor_drift_rate factor_penalty factor_rate factors input item_bins item_bins_rate "
       "item_input item_topics item_weekdays item_weekdays_rate kind lists max_future max_memory method "
       "publish_top range "
       "rating_weight shards topics trending_ratings trending_time user_day user_day_rate user_drift "
       "user_drift_rate user_scale user_scale_rate user_spline user_spline_rate"},
      {"traffic",
       "aggregate alpha bounds calendar_input calendar_topics counter direction event_id_window forgetting "
       "gauge_limit "
       "gauge_series grace history input "
       "interval "
       "kind lags max_future max_memory method peak_ahead publish_steps seasons sensitivity shards "
       "silent_slots step time_zone "
       "topics window"},
      {"play",
       "actions context context_decay coupling dimensions event_id_window input item_input item_topics kind "
       "learning_rate max_future "
       "max_memory method negatives popularity publish_top shards topics"}};
  for (const Kind* kind : all_kinds()) {
    std::set<std::string> keys;
    for (const std::string& method : kind->methods) {
      const auto spec = engine::read_model_spec("model", {{"kind", kind->name}, {"method", method}});
      CHECK(engine::load_settings("model", engine::store_settings(*spec))->block == spec->block);
      const Json block = Json::parse(spec->block);
      for (const auto& entry : block.items()) keys.insert(entry.key());
    }
    CHECK(fmt::to_string(fmt::join(keys, " ")) == kept.at(kind->name));
  }
}

TEST_CASE("stored settings that this build does not know are newer, not damaged") {
  Json stored = Json::parse(engine::store_settings(*rating_spec()));
  SUBCASE("a key") { stored["settings"]["novelty"] = 1; }
  SUBCASE("a version") { stored["version"] = engine::kSettingsVersion + 1; }
  CHECK_THROWS_AS(engine::load_settings("ratings", stored.dump()), NewerState);
}

TEST_CASE("the first release's settings keep a max_memory only if the user gave it") {
  CHECK_FALSE(
      engine::load_settings("ratings", R"({"kind":"rating","max_memory":"4194304000"})")->max_memory_bytes);
  CHECK(engine::load_settings("ratings", R"({"kind":"rating","max_memory":"2MB"})")->max_memory_bytes ==
        2'000'000);
}

}  // namespace
}  // namespace freshet::testing
