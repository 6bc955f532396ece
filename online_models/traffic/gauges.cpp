// What a TrafficModel shows to Prometheus.

#include <fmt/format.h>

#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {

Report TrafficModel::report() const {
  Report report;
  forecasters_.describe(report);
  report.sizes = {{"series", ids_.size()}};
  report.counters["evictions"] = evictions_;
  report.counters["cramped_values"] = cramped_values_;
  add_incidents(report);
  for (const std::string& name : settings_->gauge_series) {
    if (const auto index = ids_.find(name)) add_gauges(*index, report);
  }
  std::size_t wanted = settings_->gauge_series.empty() ? std::min(settings_->gauge_limit, ids_.size()) : 0;
  for (Index index = 0; wanted > 0; ++index) {
    if (!ids_.live(index)) continue;
    add_gauges(index, report);
    --wanted;
  }
  return report;
}

std::string TrafficModel::notice() const {
  if (!settings_->gauge_series.empty() || ids_.size() <= settings_->gauge_limit) return "";
  return fmt::format(
      "gauge_limit leaves series out: only {} have traffic_ gauges at /metrics, though all show their "
      "incidents; "
      "raise it, or name those you need in gauge_series",
      settings_->gauge_limit);
}

void TrafficModel::add_incidents(Report& report) const {
  constexpr std::size_t kMostShown = 1000;
  std::vector<std::pair<Incident, Index>> open;
  for (Index index = 0; index < ids_.end(); ++index) {
    if (forecasters_.has_open_incident(index))
      open.emplace_back(forecasters_.incidents(index).front(), index);
  }
  report.sizes["open_incidents"] = open.size();
  // Outages come first, and then the oldest, so that an alert that has fired keeps its place.
  const auto shown = open.begin() + static_cast<std::ptrdiff_t>(std::min(open.size(), kMostShown));
  std::ranges::partial_sort(open, shown, {}, [](const auto& entry) {
    return std::tuple(entry.first.has_been_outage == 0, entry.first.start_ms, entry.second);
  });
  for (const auto& [incident, index] : std::span(open.begin(), shown)) {
    report.gauges.push_back(
        {.name = "traffic_incident_start_seconds",
         .help = "When the series' open incident began.",
         .key = std::string(ids_.name(index)),
         .value = static_cast<double>(incident.start_ms) / kSecondMs,
         .labels = {{"kind", std::string(incident.kind())}, {"direction", std::string(incident.direction())}},
         .names_shard = true});
  }
}

/// The slot after the newest may have ended already, and be waiting out its grace.
double TrafficModel::peak_ahead(Index index) const {
  constexpr std::int64_t kMostPoints = 120;
  Forecasters::Outlook outlook(forecasters_, index);
  const std::int64_t step_ms = outlook.step().ms;
  if (step_ms == 0) return outlook.at(1).value;
  const std::int64_t span_ms = settings_->peak_ahead_ms + (gathers() ? settings_->grace_ms : 0);
  const std::int64_t last = 1 + (span_ms + step_ms - 1) / step_ms;
  const std::int64_t stride = (last + kMostPoints - 1) / kMostPoints;
  // Demand that is not being served is demand all the same.
  const bool falls_short = forecasters_.is_below_normal(index);
  double peak = outlook.at(1).value;
  for (std::int64_t ahead = last; ahead > 0; ahead -= stride)
    peak = std::max(peak, falls_short ? outlook.normal(ahead) : outlook.at(ahead).value);
  return peak;
}

void TrafficModel::add_gauges(Index index, Report& report) const {
  if (forecasters_.count(index) == 0) return;
  const auto add = [&](const char* name, const char* help, double value) {
    report.gauges.push_back({name, help, std::string(ids_.name(index)), value});
  };
  const Observation& seen = forecasters_.history(index).ago(0);
  add("traffic_next", "The forecast for the series' next slot.",
      Forecasters::Outlook(forecasters_, index).at(1).value);
  add("traffic_peak_ahead", "The highest demand to expect within peak_ahead. In a drop, the normal one.",
      peak_ahead(index));
  if (!std::isnan(seen.expected.value)) {
    add("traffic_forecast", "What was forecast for the series' newest value.", seen.expected.value);
    add("traffic_lower", "The lower end of that forecast's interval.", seen.expected.lower);
    add("traffic_upper", "The upper end of that forecast's interval.", seen.expected.upper);
    add("traffic_expected", "What would have been normal for the series' newest value.", seen.normal);
  }
  add("traffic_actual", "The series' newest value.", seen.value);
  add("traffic_anomaly", "1 if the newest value was an anomaly.", seen.anomaly);
}

}  // namespace freshet::traffic
