// Prints JSON lines: the CPU cost of a play in a small catalogue and in a large one, the memory per song and
// per listener, and percentiles of each query's time.
//
//     bench_plays [METHOD [SONGS...]]

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/models/timing.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/core/page.hpp"
#include "online_models/core/random.hpp"
#include "online_models/plays/kind.hpp"

namespace freshet {
namespace {

constexpr std::uint32_t kListeners = 100'000;
/// Enough for the reranker to reach its settled pace, and for a large catalogue's lists to fill.
constexpr std::uint64_t kWarmUpPlays = 1'000'000;
constexpr std::uint64_t kWarmUpPlaysPerSong = 3;
constexpr std::size_t kBatch = 1000;
constexpr std::size_t kTimedBatches = 300;

/// A model that has met every song, and then learned from made-up plays.
class Station {
 public:
  Station(const std::string& method, std::uint32_t songs)
      : method_(method), songs_(songs), model_(plays::kind().make({{"method", method}})) {
    const std::uint64_t warm_up_plays = kWarmUpPlays + kWarmUpPlaysPerSong * songs;
    generate_ = plays::kind().make_up({.keys = kListeners, .items = songs, .events = warm_up_plays});
    Outbox unwanted(false);
    for (std::uint32_t song = 1; song <= songs; ++song)
      model_->learn({.key = "librarian", .item = fmt::format("song-{}", song)}, unwanted);
    for (std::uint64_t play = 0; play < warm_up_plays; ++play) model_->learn(generate_(), unwanted);
  }

  /// Learning, ranking and writing the record, per play of one batch.
  double time_batch_us() {
    std::vector<std::string> ids;
    ids.reserve(2 * kBatch);
    std::vector<Event> events(kBatch);
    for (Event& event : events) {
      event = generate_();
      event.key = ids.emplace_back(event.key);
      event.item = ids.emplace_back(event.item);
    }
    outbox_.clear();
    const double start = cpu_us();
    for (std::size_t i = 0; i < kBatch; ++i) {
      if (i + Model::kLookAhead < kBatch) model_->prefetch(events[i + Model::kLookAhead]);
      model_->learn(events[i], outbox_);
    }
    return (cpu_us() - start) / kBatch;
  }

  void time_queries() {
    const auto song = [&] { return fmt::format("song-{}", 1 + random_.below(songs_)); };
    const auto user = [&] { return fmt::format("listener-{}", 1 + random_.skewed(kListeners)); };
    const auto ten_songs = [&] {
      std::vector<std::string> playlist(10);
      std::ranges::generate(playlist, song);
      return playlist;
    };
    for (int i = 0; i < 1000; ++i) {
      model_->apply({"items", song(), false, Request({}, {{"tags", Json::array({"rare"})}})});
      model_->apply({"patterns", std::to_string(i % 100), false,
                     Request({}, {{"label", "x"}, {"items", ten_songs()}})});
    }
    time_query("next", "user", [&] { return Json{{"user", user()}}; });
    time_query("next", "after", [&] { return Json{{"after", ten_songs()}}; });
    time_query("next", "rare tag", [&] { return Json{{"user", user()}, {"tag", "rare"}}; });
    time_query("recommend", "user", [&] { return Json{{"user", user()}}; });
    time_query("playlist", "20 songs", [&] { return Json{{"start", song()}}; });
    time_query("playlist", "rare tag", [&] { return Json{{"start", song()}, {"tag", "rare"}}; });
    time_query("score", "10 songs", [&] { return Json{{"playlists", Json::array({ten_songs()})}}; });
    time_query("similar", "item", [&] { return Json{{"item", song()}}; });
    time_query("map", "default", [] { return Json::object(); });
    time_query("classify", "100 patterns", [] { return Json{{"user", "listener-1"}}; });
  }

 private:
  void time_query(const std::string& name, const std::string& variant,
                  const std::function<Json()>& arguments) {
    constexpr std::size_t kMostTrials = 5000;
    constexpr double kBudgetUs = 1e6;
    const QuerySpec& query = *plays::kind().query(name);
    std::vector<double> times;
    for (const double end = cpu_us() + kBudgetUs; times.size() < kMostTrials && cpu_us() < end;) {
      const Request request({}, arguments());
      const double start = cpu_us();
      query.slow(*model_, request);
      std::ignore = query.run(*model_, request).dump();
      times.push_back(cpu_us() - start);
    }
    print({{"bench", "plays.query"},
           {"method", method_},
           {"songs", songs_},
           {"query", name},
           {"variant", variant},
           {"trials", times.size()},
           {"p50_us", percentile(times, 0.5)},
           {"p99_us", percentile(times, 0.99)}});
  }

  std::string method_;
  std::uint32_t songs_;
  std::unique_ptr<Model> model_;
  EventGenerator generate_;
  Outbox outbox_;
  Random random_;
};

/// Bytes per song or listener, as the model counts them and in pages really held. Songs get enough plays to
/// fill all that grows with them.
void measure_memory(const std::string& per) {
  const bool per_song = per == "song";
  const std::uint32_t count = per_song ? 20'000 : 200'000;
  const std::uint32_t laps = per_song ? 32 : 1;
  const std::int64_t pages_before = page_balance_of_this_thread();
  const auto model = plays::kind().make(Json::object());
  Outbox unwanted(false);
  for (std::uint32_t play = 0; play < laps * count; ++play) {
    const std::string id = fmt::format("{}-{}", per, play % count);
    model->learn(per_song ? Event{.key = "one", .item = id} : Event{.key = id, .item = "one"}, unwanted);
  }
  print({{"bench", "plays.memory"},
         {"per", per},
         {"counted_bytes", model->memory_bytes() / count},
         {"held_bytes", (page_balance_of_this_thread() - pages_before) / count}});
}

void run(const std::string& method, const std::vector<std::uint32_t>& catalogues) {
  std::vector<Station> stations;
  stations.reserve(catalogues.size());
  for (const std::uint32_t songs : catalogues) stations.emplace_back(method, songs);
  // In turns, so that a busy spell on the machine slows every size alike.
  constexpr std::size_t kBatchesPerTurn = 30;
  std::vector<std::vector<double>> costs(stations.size());
  for (std::size_t batch = 0; batch < kTimedBatches * stations.size(); ++batch) {
    const std::size_t turn = batch / kBatchesPerTurn % stations.size();
    costs[turn].push_back(stations[turn].time_batch_us());
  }
  for (std::size_t i = 0; i < stations.size(); ++i) {
    print({{"bench", "plays.learn"},
           {"method", method},
           {"songs", catalogues[i]},
           {"us_per_play", percentile(costs[i], 0.5)},
           {"p10_us", percentile(costs[i], 0.1)},
           {"p90_us", percentile(costs[i], 0.9)}});
  }
  for (Station& station : stations) station.time_queries();
}

}  // namespace
}  // namespace freshet

int main(int argc, char** argv) try {
  std::vector<std::uint32_t> catalogues;
  for (int i = 2; i < argc; ++i) catalogues.push_back(std::stoul(argv[i]));
  freshet::run(argc > 1 ? argv[1] : "reranked",
               argc > 2 ? catalogues : std::vector<std::uint32_t>{3000, 1'000'000});
  if (argc <= 1) {
    freshet::measure_memory("song");
    freshet::measure_memory("listener");
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
