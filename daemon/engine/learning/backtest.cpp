#include "daemon/engine/learning/backtest.hpp"

#include <simdjson.h>

#include <filesystem>

#include "daemon/engine/clock.hpp"
#include "daemon/engine/random_token.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

constexpr std::size_t kBacktestRun = 256;

void hand_over(const Outbox& outbox, const std::function<void(std::string_view)>& listener) {
  for (std::size_t i = 0; listener && i < outbox.size(); ++i) listener(outbox[i].json);
}

}  // namespace

Backtest::Backtest(const SpecPointer& spec, int shards, const ModelMemory& memory, Listeners listeners)
    : listeners_(std::move(listeners)), room_bytes_(memory.room_bytes) {
  for (int shard = 0; shard < shards; ++shard) {
    const Lineage lineage{
        .journal_id = random_token(), .time_ms = wall_clock_ms(), .shard = shard, .shards = shards};
    shards_.emplace_back(ShardState(spec, lineage, memory.share_bytes), listeners_.prediction != nullptr);
    shards_.back().learner.set_time(wall_clock_ms());
  }
}

void Backtest::command(std::string_view json) {
  for (Shard& shard : shards_) shard.learner.command(json);
}

void Backtest::learn_files(const std::vector<std::string>& paths,
                           const std::function<void(double)>& progress) {
  std::vector<Source> sources;
  sources.reserve(paths.size());
  for (const std::string& path : paths) {
    const std::string name = std::filesystem::path(path).filename();
    JsonWriter prefix;
    prefix.escaped(simdjson::validate_utf8(name) ? name : "file").raw("/0/");
    sources.emplace_back().prefix = prefix.view();
  }
  const SpecPointer spec = state().spec;
  const auto shards = static_cast<int>(shards_.size());
  Shard* const only_shard = shards == 1 ? &shards_.front() : nullptr;
  const auto visit = [&](const stream::Reading& reading, const stream::Place& place) {
    Shard& shard = only_shard != nullptr ? *only_shard : shards_[stream::partition_of(reading.key, shards)];
    shard.waiting.add(reading, sources[place.file], place.line).original = shard.waiting.keep(place.original);
    if (shard.waiting.arrivals().size() < kBacktestRun) return;
    drain(shard);
    progress(place.progress);
  };
  stream::read_files(paths, spec->kind->fields, spec->input, stream::Order::time, wall_clock_ms(), visit);
  for (Shard& shard : shards_) drain(shard);
}

void Backtest::drain(Shard& shard) const {
  shard.learner.learn(shard.waiting.arrivals());
  if (shard.state->model->memory_bytes() * shards_.size() > room_bytes_) {
    throw Halt(fmt::format(
        "out of memory: the model has outgrown the {} MB that this machine or container can give it. Give it "
        "more, or set models.{}.max_memory below that",
        room_bytes_ / 1'000'000, shard.state->spec->name));
  }
  hand_over(shard.learner.predictions(), listeners_.prediction);
  hand_over(shard.learner.rejections(), listeners_.rejection);
  shard.learner.clear();
  shard.waiting.clear();
}

void Backtest::finish() {
  for (Shard& shard : shards_) {
    shard.learner.flush();
    drain(shard);
  }
}

Stats Backtest::stats() const {
  Stats sum;
  for (const Shard& shard : shards_) sum += stats_of(*shard.state);
  return sum;
}

}  // namespace freshet::engine
