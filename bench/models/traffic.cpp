// Prints JSON lines: for each method the CPU cost of an event with its record and the memory per hourly
// series, and then the time of each query.
//
//     bench_traffic [SERIES [METHOD...]]

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/models/timing.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/core/page.hpp"
#include "online_models/traffic/kind.hpp"

namespace freshet {
namespace {

/// Fills each series' history, and its week.
constexpr std::uint64_t kWarmUpHours = 210;
constexpr std::uint64_t kLeastWarmUpEvents = 200'000;
constexpr std::size_t kBatch = 1000;
constexpr std::size_t kTimedBatches = 500;

class Network {
 public:
  Network(const std::string& method, std::uint32_t series)
      : model_(traffic::kind().make({{"method", method}})), label_{{"method", method}, {"series", series}} {
    const std::uint64_t warm_up = std::max(kWarmUpHours * series, kLeastWarmUpEvents);
    generate_ = traffic::kind().make_up({.keys = series, .events = warm_up + kBatch * kTimedBatches});
    const std::int64_t pages_before = page_balance_of_this_thread();
    Outbox unwanted(false);
    for (std::uint64_t event = 0; event < warm_up; ++event) model_->learn(generate_(), unwanted);
    report("traffic.memory",
           {{"counted_bytes_per_series", model_->memory_bytes() / series},
            {"held_bytes_per_series", (page_balance_of_this_thread() - pages_before) / series}});
  }

  void time_learning() {
    std::vector<double> costs(kTimedBatches);
    std::ranges::generate(costs, [&] { return time_batch_us(); });
    report("traffic.learn", {{"us_per_event", percentile(costs, 0.5)},
                             {"p10_us", percentile(costs, 0.1)},
                             {"p90_us", percentile(costs, 0.9)}});
  }

  void time_queries() {
    for (int pattern = 0; pattern < 100; ++pattern) {
      std::vector<double> values(48);
      std::ranges::generate(values, [&] { return generate_().value; });
      model_->apply(
          {"patterns", std::to_string(pattern), false, Request({}, {{"label", "x"}, {"values", values}})});
    }
    for (const int steps : {24, 336, 2016}) time_query("forecast", {{"series", "europe"}, {"steps", steps}});
    time_query("forecast", {{"limit", 100}});
    time_query("series", {{"limit", 100}});
    time_query("history", {{"series", "europe"}});
    time_query("classify", {{"series", "europe"}});
  }

 private:
  void report(const char* bench, Json line) const {
    line.update(label_);
    line["bench"] = bench;
    print(line);
  }

  /// Checking, learning and writing the record, per event of one batch.
  double time_batch_us() {
    std::vector<std::string> names(kBatch);
    std::vector<Event> events(kBatch);
    for (std::size_t i = 0; i < kBatch; ++i) {
      events[i] = generate_();
      events[i].key = names[i] = events[i].key;
    }
    outbox_.clear();
    const double start = cpu_us();
    for (std::size_t i = 0; i < kBatch; ++i) {
      if (i + Model::kLookAhead < kBatch) model_->prefetch(events[i + Model::kLookAhead]);
      if (!model_->check(events[i])) model_->learn(events[i], outbox_);
    }
    return (cpu_us() - start) / kBatch;
  }

  void time_query(const std::string& name, const Json& arguments) const {
    const QuerySpec& query = *traffic::kind().query(name);
    const Request request({}, arguments);
    std::vector<double> times(100);
    for (double& time : times) {
      const double start = cpu_us();
      std::ignore = query.run(*model_, request).dump();
      time = cpu_us() - start;
    }
    report("traffic.query", {{"query", name}, {"arguments", arguments}, {"p50_us", percentile(times, 0.5)}});
  }

  std::unique_ptr<Model> model_;
  Json label_;
  EventGenerator generate_;
  Outbox outbox_;
};

}  // namespace
}  // namespace freshet

int main(int argc, char** argv) try {
  const auto series = static_cast<std::uint32_t>(argc > 1 ? std::stoul(argv[1]) : 100);
  const auto& all_methods = freshet::traffic::kind().methods;
  for (const auto& method : argc > 2 ? std::vector<std::string>(argv + 2, argv + argc) : all_methods) {
    freshet::Network network(method, std::max(series, 1U));
    network.time_learning();
    if (method == all_methods.front()) network.time_queries();
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
