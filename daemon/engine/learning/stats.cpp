#include "daemon/engine/learning/stats.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace freshet {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Total, sum, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Score, predictor, measure, lifetime, recent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, scores, sizes, counters)

namespace engine {
namespace {

struct MeasureNames {
  std::string_view sum;
  std::string_view mean;
};

MeasureNames names_of(Measure measure) {
  switch (measure) {
    case Measure::squared_error:
      return {"squared_error", "rmse"};
    case Measure::absolute_error:
      return {"absolute_error", "mae"};
    case Measure::scaled_error:
      return {"scaled_error", "mase"};
    case Measure::covered:
      return {"covered", "coverage"};
    case Measure::hit_at_10:
      return {"hit_at_10", "hit@10"};
    case Measure::reciprocal_rank_at_10:
      return {"reciprocal_rank_at_10", "mrr@10"};
    case Measure::shown_at_10:
      return {"shown_at_10", "shown@10"};
  }
  return {};
}

double mean_of(Measure measure, Total sums) {
  return measure == Measure::squared_error ? std::sqrt(sums.sum / sums.count) : sums.sum / sums.count;
}

void add_total(Total& to, Total more) { to = {to.sum + more.sum, to.count + more.count}; }

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, learned, rejected, skipped)

std::string_view name_of(Measure measure) { return names_of(measure).sum; }

Stats& Stats::operator+=(const Stats& other) {
  counts += other.counts;
  memory_bytes += other.memory_bytes;
  max_memory_bytes = std::max(max_memory_bytes, other.max_memory_bytes);
  lag += other.lag;
  for (const auto& [name, size] : other.report.sizes) report.sizes[name] += size;
  for (const auto& [name, count] : other.report.counters) report.counters[name] += count;
  for (const Score& score : other.report.scores) {
    const auto same = std::ranges::find_if(report.scores, [&](const Score& ours) {
      return ours.predictor == score.predictor && ours.measure == score.measure;
    });
    if (same == report.scores.end()) {
      report.scores.push_back(score);
    } else {
      add_total(same->lifetime, score.lifetime);
      add_total(same->recent, score.recent);
    }
  }
  return *this;
}

Stats stats_of(const ShardState& state) {
  return {state.progress.counts, state.model->report(), state.model->memory_bytes(), state.memory_limit(),
          state.progress.lag};
}

Json describe(const ModelSpec& spec, const Stats& stats) {
  Json json{{"model", spec.name},
            {"kind", spec.kind->name},
            {"method", spec.method},
            {"events", stats.counts.learned},
            {"rejected", total(stats.counts.rejected)},
            {"skipped", total(stats.counts.skipped)},
            {"causes", {{"rejected", stats.counts.rejected}, {"skipped", stats.counts.skipped}}},
            {"accuracy", Json::object()},
            {"baselines", Json::object()},
            {"sizes", stats.report.sizes},
            {"counters", stats.report.counters},
            {"memory_bytes", stats.memory_bytes},
            {"max_memory_bytes", stats.max_memory_bytes},
            {"lag", stats.lag}};
  for (const Score& score : stats.report.scores) {
    Json& figures = score.predictor == "model" ? json["accuracy"] : json["baselines"][score.predictor];
    const std::string name(names_of(score.measure).mean);
    figures[name] = mean_of(score.measure, score.lifetime);
    figures["recent"][name] = mean_of(score.measure, score.recent);
    if (score.measure == Measure::shown_at_10) continue;
    figures["scored"] =
        std::max(figures.value("scored", std::uint64_t{0}), static_cast<std::uint64_t>(score.lifetime.count));
  }
  return json;
}

void to_json(Json& json, const Stats& stats) {
  json = {{"counts", stats.counts},
          {"report", stats.report},
          {"memory_bytes", stats.memory_bytes},
          {"lag", stats.lag}};
}

void from_json(const Json& json, Stats& stats) {
  stats = {json.at("counts"), json.at("report"), json.at("memory_bytes"), 0, json.at("lag")};
}

}  // namespace engine
}  // namespace freshet
