#include "daemon/metrics/readings.hpp"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "daemon/engine/learning/stats.hpp"

namespace freshet::metrics {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Readings {
 public:
  /// A name that ends in _total is a counter's.
  template <class Number>
  void add(const std::string& name, const std::string& help, Labels labels, Number value) {
    prometheus::MetricFamily& family = families_[name];
    family.name = "freshet_" + name;
    family.help = help;
    family.type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  std::vector<prometheus::MetricFamily> take() {
    std::vector<prometheus::MetricFamily> families;
    families.reserve(families_.size());
    for (auto& entry : families_) families.push_back(std::move(entry.second));
    return families;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

Labels with(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

void read_status(Readings& readings, const Labels& shard, const engine::ShardStatus& status) {
  const bool owner = status.role == engine::ShardStatus::Role::owner;
  readings.add("shard_owner", "1 if this instance learns the shard, and 0 if it follows.", shard, owner);
  readings.add("shard_whole", "1 if the shard's state is loaded and answers queries.", shard, status.ready);
  readings.add("shard_stopped", "1 if a problem keeps the shard from learning or following.", shard,
               !status.problem.empty());
  readings.add("shard_recoveries_total", "Failures after which the shard started over from its journal.",
               shard, status.recoveries);
  readings.add("shard_divergences_total", "Times that a follower's state differed from its owner's.", shard,
               status.divergences);
  readings.add("snapshot_failures_total", "Snapshots that could not be written, or trimmed behind.", shard,
               status.snapshot_failures);
  if (!owner)
    return readings.add("journal_lag_records", "Journal records that a follower has yet to apply.", shard,
                        status.lag);
  readings.add("input_lag_records", "Input records that wait to be learned.", shard, status.lag);
  readings.add("missing_topics", "Input topics that do not exist yet.", shard, status.missing_topics.size());
  readings.add("snapshot_age_seconds", "Time since the newest snapshot.", shard,
               static_cast<double>(engine::wall_clock_ms() - status.snapshot_ms) / 1000);
}

void read_state(Readings& readings, const Labels& shard, const engine::ShardState& state) {
  readings.add("model_memory_bytes", "Memory held by the shard's model.", shard, state.model->memory_bytes());
  readings.add("model_memory_limit_bytes", "The shard's share of max_memory.", shard,
               state.model->memory_limit());
  const Report report = state.model->report();
  for (const auto& [entity, size] : report.sizes) {
    readings.add("model_entities", "Users, items, series and the like that the shard holds.",
                 with(shard, {{"entity", entity}}), size);
  }
  for (const auto& [name, count] : report.counters) {
    readings.add(name + "_total", fmt::format("The shard's lifetime count of {}.", name), shard, count);
  }
  for (const Score& score : report.scores) {
    // Its sums can fall, so they make no counters.
    if (score.measure == Measure::shown_at_10) {
      readings.add("catalogue_shown_ratio", "The share of all items that recent lists of ten have shown.",
                   with(shard, {{"predictor", score.predictor}}), score.recent.sum / score.recent.count);
      continue;
    }
    const Labels labels = with(
        shard, {{"predictor", score.predictor}, {"measure", std::string(engine::name_of(score.measure))}});
    readings.add("score_total", "Lifetime sum of a measure, for the model or a baseline.", labels,
                 score.lifetime.sum);
    readings.add("scored_predictions_total", "The predictions in freshet_score_total.", labels,
                 score.lifetime.count);
  }
  for (const Gauge& gauge : report.gauges) {
    Labels labels = gauge.names_shard ? shard : Labels{shard.front()};
    labels.push_back({state.spec->kind->fields.key.name, gauge.key});
    for (const auto& [name, value] : gauge.labels) labels.push_back({name, value});
    readings.add(gauge.name, gauge.help, std::move(labels), gauge.value);
  }
}

void read_process(Readings& readings) {
  readings.add("build_info", "Always 1.", {{"version", FRESHET_VERSION}}, 1);
  readings.add("process_cpu_seconds_total", "CPU time used.", {},
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  if (long pages = 0; std::ifstream("/proc/self/statm") >> pages >> pages) {
    readings.add("process_resident_memory_bytes", "Resident memory.", {}, pages * sysconf(_SC_PAGESIZE));
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> take_readings(const engine::Service& service) {
  Readings readings;
  read_process(readings);
  readings.add("ready", "1 if /readyz succeeds.", {}, service.obstacle().empty());
  for (const engine::RunningModel& model : service.models()) {
    for (const engine::Shard& shard : model.shards) {
      const engine::ShardStatus status = shard.status();
      const bool declined = status.unfit != engine::ShardStatus::Unfit::no;
      if (!shard.held() && !declined) continue;
      const Labels labels{{"model", model.spec->name}, {"shard", std::to_string(shard.id().number)}};
      readings.add("shard_declined",
                   "1 if the shard is too large for this instance, or from a newer release.", labels,
                   declined);
      if (!shard.held()) continue;
      read_status(readings, labels, status);
      // A shard that is stuck must not keep the figures that say so from being scraped.
      constexpr std::chrono::seconds kPatience{1};
      shard.state().try_read([&](const engine::ShardState& state) { read_state(readings, labels, state); },
                             kPatience);
    }
  }
  return readings.take();
}

}  // namespace freshet::metrics
