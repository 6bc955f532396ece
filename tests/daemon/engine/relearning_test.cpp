#include "tests/daemon/engine/world.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {
namespace {

/// Ratings in order of time, of which the first half is history.
struct WorldWithHistory : RunningWorld {
  static constexpr int kHalf = 200;

  WorldWithHistory() : RunningWorld(2) {}

  [[nodiscard]] Json event(int number) const {
    return {{"user", fmt::format("u{}", number % 7)},
            {"item", fmt::format("m{}", number % 31)},
            {"rating", 1 + number % 5},
            {"ts", start_ms + 10 * number}};
  }
  [[nodiscard]] std::vector<Json> events(int from, int to) const {
    std::vector<Json> all;
    for (int number = from; number < to; ++number) all.push_back(event(number));
    return all;
  }
  void send(int from, int to) {
    for (const Json& each : events(from, to)) produce(each["user"], each.dump());
    run(1000);
  }

  /// What a model answers that was sent these in order.
  [[nodiscard]] Json answers_in_order(int from, int to, const engine::SpecPointer& other = nullptr) const {
    const auto model = (other ? other : spec)->make_model();
    Outbox unwanted(false);
    for (const Json& each : events(from, to)) {
      const std::string user = each["user"];
      const std::string item = each["item"];
      model->learn({user, item, each["rating"], each["ts"], cluster.now_ms}, unwanted);
    }
    return answers_of(*model);
  }
  [[nodiscard]] Json answers_of(const Model& model) const {
    return ask(*spec->kind, model, "recommend", {{"user", "u1"}}).dump() +
           ask(*spec->kind, model, "predict", {{"user", "u2"}, {"item", "m3"}}).dump();
  }
  [[nodiscard]] Json answers() const { return answers_of(*machine.state().model); }
  [[nodiscard]] const engine::Relearning& work() const { return machine.state().progress.relearning; }

  const std::int64_t start_ms = cluster.now_ms - 100'000;
};

TEST_CASE_FIXTURE(WorldWithHistory,
                  "a backfill gives the answers of learning in order, and publishes nothing") {
  send(kHalf, 2 * kHalf);
  int events_sent = 2 * kHalf;
  SUBCASE("on its own") { backfill(1, events(0, kHalf)); }
  SUBCASE("from a file that runs on into live time") { backfill(1, events(0, kHalf + 50)); }
  SUBCASE("in two parts, the later first") {
    backfill(1, events(kHalf / 2, kHalf));
    run(2000);
    backfill(2, events(0, kHalf / 2));
  }
  SUBCASE("again, with more") {
    backfill(1, events(kHalf / 4, kHalf / 2));
    run(2000);
    backfill(2, events(0, kHalf));
  }
  SUBCASE("from a file that runs into events which have yet to be read") {
    machine.stop();
    std::vector<Json> history = events(0, kHalf);
    history.push_back(event(2 * kHalf));
    history.back()["user"] = "new";
    produce("new", history.back().dump());
    history.push_back(history.back());
    history.back()["ts"] = start_ms + 100 * kHalf;
    machine.options.commands_only = true;
    machine.start(spec);
    backfill(1, history);
    run(2000);
    CHECK(work().uploads.at(0).overlapping == 2);
  }
  SUBCASE("sent twice") {
    backfill(1, events(0, kHalf));
    backfill(2, events(0, kHalf), 1);
  }
  SUBCASE("through a kill, while events keep coming and are learned") {
    backfill(1, events(0, kHalf));
    while (work().starts == 0) run(1);
    for (; events_sent < 2 * kHalf + 20; ++events_sent, run(2))
      produce(event(events_sent)["user"], event(events_sent).dump());
    REQUIRE((work().pending != 0 && learned() > kHalf));
    machine.kill();
    machine.start(spec);
  }
  run(2000);
  CHECK(work().refusal == "");
  CHECK(std::cmp_equal(learned(), events_sent));
  CHECK(std::cmp_equal(published(topics.predictions).size(), events_sent - kHalf));
  CHECK(answers() == answers_in_order(0, events_sent));
}

TEST_CASE_FIXTURE(WorldWithHistory,
                  "a backfill leaves out what was rolled back, skipped at the start, or erased") {
  machine.stop();
  configure(rating_spec(Json::object(), "late"));
  for (int number = 0; number < 20; ++number) rate("skipped", "m", 3, start_ms);
  machine.options.read_from = engine::ReadFrom::end;
  machine.start(spec);
  run();
  send(kHalf, 2 * kHalf);
  const std::int64_t id = save_snapshot();
  rate("bad", "m", 3, cluster.now_ms);
  run();
  command(commands::Restore{id});
  erase("erased");
  std::vector<Json> history = events(0, kHalf);
  history.push_back({{"user", "erased"}, {"item", "m"}, {"rating", 3}, {"ts", start_ms + 10 * kHalf - 1}});
  backfill(1, history);
  run(2000);
  CHECK(keys_of(*machine.state().model).size() == 7);
  CHECK(answers() == answers_in_order(0, 2 * kHalf));
}

TEST_CASE_FIXTURE(WorldWithHistory,
                  "a backfill that would lose live events is refused, and changes nothing") {
  send(kHalf, 2 * kHalf);
  const int partition = stream::partition_of("u1", kInputPartitions);
  SUBCASE("retention") { cluster.shelf({"ratings", partition}).extent.low = 3; }
  SUBCASE("compaction") {
    auto& records = cluster.shelf({"ratings", partition}).records;
    records.erase(records.begin() + 3);
  }
  const std::string before = model_bytes();
  backfill(1, events(0, kHalf));
  run(2000);
  CHECK(work().refusal.find("would lose them") != std::string::npos);
  CHECK((model_bytes() == before));
}

TEST_CASE_FIXTURE(WorldWithHistory,
                  "a rebuild changes the method while the old one answers, and keeps the history") {
  send(kHalf, 2 * kHalf);
  backfill(1, events(0, kHalf));
  run(2000);
  machines.back().start(spec);
  const engine::SpecPointer kalman = rating_spec({{"method", "kalman"}});
  command(commands::Rebuild{engine::store_settings(*kalman)});
  const auto any_ready = [&](const Machine& each) {
    return each.shard().state().ready() && each.state().progress.counts.learned == 2 * kHalf;
  };
  for (int step = 0; step < 2000; ++step, run(1)) REQUIRE(std::ranges::any_of(machines, any_ready));
  CHECK(answers() == answers_in_order(0, 2 * kHalf, kalman));
  CHECK((model_bytes(1) == model_bytes()));
  CHECK(published(topics.predictions).size() == kHalf);
}

struct WorldWithHits : World {
  WorldWithHits()
      : World(1, engine::read_model_spec(
                     "hits",
                     {{"kind", "traffic"}, {"topics", "ratings"}, {"step", "10s"}, {"aggregate", "count"}})) {
    machine.start(spec);
  }

  static Json hit(std::int64_t ts_ms) { return {{"series", "web"}, {"ts", ts_ms}}; }
  void live_for(int seconds) {
    for (; seconds > 0; --seconds, run(10, 100)) produce("web", hit(cluster.now_ms).dump());
  }
  [[nodiscard]] std::vector<Json> history() const {
    std::vector<Json> hits;
    for (int second = -600; second < 0; ++second) hits.push_back(hit(start_ms + 1000 * second));
    return hits;
  }
  [[nodiscard]] Json points() const {
    return ask(*spec->kind, *machine.state().model, "history", {{"series", "web"}})["points"];
  }

  Machine& machine = machines.front();
  const std::int64_t start_ms = cluster.now_ms;
};

TEST_CASE_FIXTURE(WorldWithHits, "gathered traffic goes on after a backfill with the next slot that is due") {
  live_for(100);
  SUBCASE("as it is") {}
  SUBCASE("though the topic holds history that came too late") {
    produce("web", hit(start_ms - 86'400'000).dump());
  }
  backfill(1, history());
  live_for(200);
  run(150, 100);
  std::set<std::int64_t> slots;
  for (const Json& record : published(topics.predictions))
    CHECK((slots.insert(record["ts"].get<std::int64_t>()).second && record["value"] == 10));
  CHECK(slots.size() == 30);
  CHECK(points().size() == 90);
  for (const Json& point : points()) CHECK(point["value"] == 10);
}

TEST_CASE_FIXTURE(WorldWithHits,
                  "time that a rollback dropped is published once, and stays unknown through a backfill") {
  live_for(100);
  const std::int64_t id = cluster.now_ms;
  command(commands::SaveSnapshot{id});
  live_for(200);
  command(commands::Restore{id});
  live_for(100);
  backfill(1, history());
  live_for(200);
  CHECK(machine.state().lineage.generation == 3);
  CHECK(published(topics.predictions).size() == 58);
  CHECK(points().size() > 95);
  for (const Json& point : points()) CHECK(point["value"] > 0);
}

}  // namespace
}  // namespace freshet::testing
