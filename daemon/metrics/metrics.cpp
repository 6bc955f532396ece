#include "daemon/metrics/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "daemon/metrics/readings.hpp"

namespace freshet::metrics {
namespace {

const prometheus::Histogram::BucketBoundaries kStreamBuckets{0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25,
                                                             0.5,   1,    2.5,   10,   60,  600};
const prometheus::Histogram::BucketBoundaries kHttpBuckets{0.0001, 0.0005, 0.001, 0.002, 0.005,
                                                           0.01,   0.05,   0.25,  1,     10};

}  // namespace

struct Metrics::Families {
  struct Route {
    prometheus::Histogram* duration = nullptr;
    std::map<int, prometheus::Counter*> requests;
  };

  prometheus::Family<prometheus::Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  prometheus::Family<prometheus::Histogram>& histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& events =
      counter("freshet_events_total", "Events committed by this process, by outcome.");
  prometheus::Family<prometheus::Counter>& causes =
      counter("freshet_unlearned_events_total", "Events that this process rejected or skipped, by cause.");
  prometheus::Family<prometheus::Histogram>& latency = histogram(
      "freshet_event_latency_seconds", "From a record's timestamp to its commit, for one event in 64.");
  prometheus::Family<prometheus::Histogram>& commits =
      histogram("freshet_commit_duration_seconds", "Time taken by each commit.");
  prometheus::Family<prometheus::Counter>& requests =
      counter("freshet_http_requests_total", "HTTP requests answered.");
  prometheus::Family<prometheus::Histogram>& durations =
      histogram("freshet_http_request_duration_seconds", "From a request's headers to its answer.");

  // Finding a metric by its labels costs more than answering a query.
  std::mutex routes_mutex;
  std::map<std::string, Route, std::less<>> routes;
};

Metrics::Metrics(const std::vector<engine::SpecPointer>& models) : families_(std::make_unique<Families>()) {
  for (const engine::SpecPointer& spec : models) {
    for (const char* outcome : {"learned", "rejected", "skipped"})
      families_->events.Add({{"model", spec->name}, {"outcome", outcome}});
    families_->latency.Add({{"model", spec->name}}, kStreamBuckets);
    families_->commits.Add({{"model", spec->name}}, kStreamBuckets);
  }
}

Metrics::~Metrics() = default;

void Metrics::committed(const std::string& model, const Commit& commit) {
  const auto count = [&](const char* outcome, std::uint64_t events) {
    families_->events.Add({{"model", model}, {"outcome", outcome}}).Increment(static_cast<double>(events));
  };
  const auto count_causes = [&](const char* outcome, const engine::CountsByCause& before,
                                const engine::CountsByCause& after) {
    for (const auto& [cause, sum] : after) {
      const std::uint64_t events = sum - (before.contains(cause) ? before.at(cause) : 0);
      if (events == 0) continue;
      count(outcome, events);
      families_->causes.Add({{"model", model}, {"outcome", outcome}, {"cause", cause}})
          .Increment(static_cast<double>(events));
    }
  };
  count("learned", commit.after.learned - commit.before.learned);
  count_causes("rejected", commit.before.rejected, commit.after.rejected);
  count_causes("skipped", commit.before.skipped, commit.after.skipped);
  families_->commits.Add({{"model", model}}, kStreamBuckets).Observe(commit.seconds);
  auto& latency = families_->latency.Add({{"model", model}}, kStreamBuckets);
  for (const double seconds : commit.latency_seconds) latency.Observe(seconds);
}

void Metrics::answered(std::string_view route, int status, double seconds) {
  const std::scoped_lock lock(families_->routes_mutex);
  auto found = families_->routes.find(route);
  if (found == families_->routes.end()) {
    found = families_->routes.try_emplace(std::string(route)).first;
    found->second.duration = &families_->durations.Add({{"route", found->first}}, kHttpBuckets);
  }
  prometheus::Counter*& requests = found->second.requests[status];
  if (requests == nullptr)
    requests = &families_->requests.Add({{"route", found->first}, {"code", std::to_string(status)}});
  requests->Increment();
  found->second.duration->Observe(seconds);
}

std::string Metrics::scrape(const engine::Service& service) const {
  std::vector<prometheus::MetricFamily> families = families_->registry.Collect();
  std::ranges::move(take_readings(service), std::back_inserter(families));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace freshet::metrics
