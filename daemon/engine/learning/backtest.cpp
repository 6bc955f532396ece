#include "daemon/engine/learning/backtest.hpp"

#include <simdjson.h>

#include <filesystem>

#include "daemon/engine/clock.hpp"
#include "daemon/engine/snapshots/data_folder.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

constexpr std::size_t kBacktestRun = 256;

void hand_over(const Outbox& outbox, const std::function<void(std::string_view)>& listener) {
  for (std::size_t i = 0; listener && i < outbox.size(); ++i) listener(outbox[i].json);
}

}  // namespace

Backtest::Backtest(const SpecPointer& spec, int shards, Listeners listeners)
    : listeners_(std::move(listeners)) {
  for (int shard = 0; shard < shards; ++shard) {
    lanes_.emplace_back(
        spec,
        Lineage{.journal_id = random_token(), .time_ms = wall_clock_ms(), .shard = shard, .shards = shards},
        listeners_.prediction != nullptr);
    lanes_.back().learner.set_time(wall_clock_ms());
  }
}

void Backtest::learn_files(const std::vector<std::string>& paths,
                           const std::function<void(double)>& progress) {
  std::vector<Source> sources;
  sources.reserve(paths.size());
  for (const std::string& path : paths) {
    const std::string name = std::filesystem::path(path).filename();
    JsonWriter prefix;
    prefix.escaped(simdjson::validate_utf8(name) ? name : "file").raw("/0/");
    sources.push_back({std::string(prefix.view())});
  }
  const SpecPointer spec = state().spec;
  const auto shards = static_cast<int>(lanes_.size());
  Lane* const only_lane = shards == 1 ? &lanes_.front() : nullptr;
  const auto visit = [&](const stream::Reading& reading, const stream::Place& place) {
    Lane& lane = only_lane != nullptr ? *only_lane : lanes_[stream::partition_of(reading.key, shards)];
    lane.waiting.add(reading, sources[place.file], place.line).original = lane.waiting.keep(place.original);
    if (lane.waiting.arrivals().size() < kBacktestRun) return;
    drain(lane);
    progress(place.progress);
  };
  stream::read_files(paths, spec->kind->fields, spec->input, stream::Order::time, wall_clock_ms(), visit);
  for (Lane& lane : lanes_) drain(lane);
}

void Backtest::drain(Lane& lane) const {
  lane.learner.offer(lane.waiting.arrivals(), [](const Arrival&) { return true; });
  hand_over(lane.learner.predictions(), listeners_.prediction);
  hand_over(lane.learner.rejections(), listeners_.rejection);
  lane.learner.clear();
  lane.waiting.clear();
}

void Backtest::finish() {
  for (Lane& lane : lanes_) {
    lane.state.model->flush(lane.learner.predictions());
    drain(lane);
  }
}

Stats Backtest::stats() const {
  Stats sum;
  for (const Lane& lane : lanes_) sum += stats_of(lane.state);
  return sum;
}

}  // namespace freshet::engine
