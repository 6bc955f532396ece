// Prints JSON lines: the CPU cost of a rating in a small model and in one of a million users and items, the
// latter's memory and query times, and resident memory while ten million users pass through a limit.
//
//     bench_ratings [small|large|crowd|memory [SETTINGS_AS_JSON]]

#include <unistd.h>

#include <fstream>

#include "bench/models/timing.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/core/page.hpp"
#include "online_models/core/random.hpp"
#include "online_models/ratings/kind.hpp"

namespace freshet {
namespace {

constexpr std::uint32_t kMillion = 1'000'000;
constexpr std::size_t kBatch = 1000;

/// Nanoseconds per rating in each batch: checking, predicting, learning and writing the record.
std::vector<double> learn(Model& model, const EventGenerator& generate, std::size_t count) {
  std::vector<double> costs;
  std::vector<std::string> ids(2 * kBatch);
  std::vector<Event> events(kBatch);
  Outbox outbox;
  for (std::size_t done = 0; done < count; done += kBatch) {
    for (std::size_t i = 0; i < kBatch; ++i) {
      events[i] = generate();
      events[i].key = ids[2 * i] = events[i].key;
      events[i].item = ids[2 * i + 1] = events[i].item;
    }
    outbox.clear();
    const double start = cpu_us();
    for (std::size_t i = 0; i < kBatch; ++i) {
      if (i + Model::kLookAhead < kBatch) model.prefetch(events[i + Model::kLookAhead]);
      if (!model.check(events[i])) model.learn(events[i], outbox);
    }
    costs.push_back(1000 * (cpu_us() - start) / kBatch);
  }
  return costs;
}

/// Random ratings by the user and of the item that `choose` numbers, named as the made-up ones are.
EventGenerator ratings_by(std::function<std::pair<std::uint32_t, std::uint32_t>(std::uint32_t)> choose) {
  return [choose = std::move(choose), user = std::string(), item = std::string(), random = Random(),
          count = 0U]() mutable {
    const auto [user_number, item_number] = choose(count++);
    user = fmt::format("u{}", user_number + 1);
    item = fmt::format("m{}", item_number + 1);
    return Event{user, item, 1.0 + random.below(5), Population().end_ms};
  };
}

void print_cost(const Json& settings, std::string_view stream, const std::vector<double>& costs) {
  print({{"bench", "ratings.learn"},
         {"settings", settings},
         {"stream", stream},
         {"ns_per_rating", percentile(costs, 0.5)},
         {"p10_ns", percentile(costs, 0.1)},
         {"p90_ns", percentile(costs, 0.9)}});
}

void measure_small(const Json& settings) {
  const Population population{.keys = 5000, .items = 10'000, .events = 500'000};
  const auto model = ratings::kind().make(settings);
  print_cost(settings, "small", learn(*model, ratings::kind().make_up(population), population.events));
}

void time_query(const Model& model, const std::string& name, const std::string& variant,
                const std::function<Json()>& arguments) {
  std::vector<double> times(name == "map" ? 20 : 1000);
  std::ranges::generate(times, [&] {
    const Request request({}, arguments());
    const double start = cpu_us();
    std::ignore = answer(*ratings::kind().query(name), model, request).value().dump();
    return cpu_us() - start;
  });
  print({{"bench", "ratings.query"},
         {"query", name},
         {"variant", variant},
         {"trials", times.size()},
         {"p50_us", percentile(times, 0.5)},
         {"p99_us", percentile(times, 0.99)}});
}

void time_queries(Model& model) {
  Random random(2);
  const auto item = [&] { return fmt::format("m{}", 1 + random.skewed(kMillion)); };
  const auto user = [&] { return fmt::format("u{}", 1 + random.skewed(kMillion)); };
  const auto several = [](std::size_t count, const std::function<Json()>& one) {
    std::vector<Json> values(count);
    std::ranges::generate(values, one);
    return values;
  };
  for (std::uint32_t number = 10; number <= kMillion; number += 10) {
    const Json tags = number % 1000 == 0 ? Json::array({"common", "rare"}) : Json::array({"common"});
    model.apply({"items", fmt::format("m{}", number), false, Request({}, {{"tags", tags}})});
  }
  time_query(model, "predict", "", [&] { return Json{{"user", user()}, {"item", item()}}; });
  time_query(model, "rank", "100 items",
             [&] { return Json{{"user", user()}, {"items", several(100, item)}}; });
  time_query(model, "recommend", "user", [&] { return Json{{"user", user()}}; });
  time_query(model, "recommend", "visitor with 10 ratings", [&] {
    return Json{{"ratings", several(10, [&] { return Json{{"item", item()}, {"rating", 4}}; })}};
  });
  time_query(model, "similar", "item", [&] { return Json{{"item", item()}}; });
  for (const char* tag : {"common", "rare"}) {
    time_query(model, "recommend", tag, [&] { return Json{{"user", user()}, {"tag", tag}}; });
    time_query(model, "similar", tag, [&] { return Json{{"item", item()}, {"tag", tag}}; });
  }
  time_query(model, "map", "", [] { return Json::object(); });
}

void measure_large(const Json& settings) {
  const auto model = ratings::kind().make(settings);
  learn(*model, ratings_by([](std::uint32_t count) { return std::pair(count, count); }), kMillion);
  const Population population{.keys = kMillion,
                              .items = kMillion,
                              .events = 5 * std::uint64_t{kMillion},
                              .end_ms = 2 * Population().end_ms};
  print_cost(settings, "large, skewed",
             learn(*model, ratings::kind().make_up(population), population.events));
  Random random(1);
  const auto anyone = [&](std::uint32_t) {
    return std::pair{random.below(kMillion), random.below(kMillion)};
  };
  print_cost(settings, "large, uniform", learn(*model, ratings_by(anyone), kMillion));
  print({{"bench", "ratings.size"},
         {"sizes", model->report().sizes},
         {"counted_bytes", model->memory_bytes()},
         {"held_bytes", page_balance_of_this_thread()}});
  time_queries(*model);
}

/// Pages really held for each new user, item or rating.
void measure_memory(const Json& settings) {
  constexpr std::uint32_t kSide = 2000;
  const auto bytes_each = [&](std::uint32_t count, const auto& choose) {
    const auto model = ratings::kind().make(settings);
    learn(*model, ratings_by([](std::uint32_t number) { return std::pair(number, number); }), kSide);
    const std::int64_t before = page_balance_of_this_thread();
    learn(*model, ratings_by(choose), count);
    return static_cast<double>(page_balance_of_this_thread() - before) / count;
  };
  print(
      {{"bench", "ratings.memory"},
       {"settings", settings},
       {"bytes_per_user", bytes_each(kMillion / 4, [](std::uint32_t n) { return std::pair(kSide + n, 0U); })},
       {"bytes_per_item", bytes_each(kMillion / 4, [](std::uint32_t n) { return std::pair(0U, kSide + n); })},
       {"bytes_per_rating",
        bytes_each(kMillion, [](std::uint32_t n) { return std::pair(n % kSide, n / kSide); })}});
}

std::size_t resident_megabytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(getpagesize()) / kMillion;
}

/// Ten million users who rate once each, and then a few users who rate two million new items.
void measure_crowd(const Json& settings) {
  const auto model = ratings::kind().make(settings);
  model->limit_memory(500 * std::size_t{kMillion});
  Random random;
  const EventGenerator crowd = ratings_by([&](std::uint32_t count) {
    return count < 10 * kMillion ? std::pair(count, random.skewed(10'000)) : std::pair(count % 1000, count);
  });
  std::vector<std::size_t> megabytes;
  std::vector<double> costs;
  for (int million = 0; million < 12; ++million) {
    costs.push_back(percentile(learn(*model, crowd, kMillion), 0.5));
    megabytes.push_back(resident_megabytes());
  }
  print({{"bench", "ratings.crowd"},
         {"settings", settings},
         {"resident_mb_after_each_million", megabytes},
         {"ns_per_rating", percentile(costs, 0.5)},
         {"evictions", model->report().counters.at("evictions")}});
}

}  // namespace
}  // namespace freshet

int main(int argc, char** argv) try {
  using namespace freshet;
  const std::vector<std::pair<std::string, void (*)(const freshet::Json&)>> parts{{"crowd", measure_crowd},
                                                                                  {"small", measure_small},
                                                                                  {"memory", measure_memory},
                                                                                  {"large", measure_large}};
  if (argc > 1 && std::ranges::none_of(parts, [&](const auto& part) { return part.first == argv[1]; })) {
    throw std::invalid_argument("usage: bench_ratings [small|large|crowd|memory [SETTINGS_AS_JSON]]");
  }
  for (const auto& [name, measure] : parts) {
    if (argc == 1 || name == argv[1]) measure(freshet::Json::parse(argc > 2 ? argv[2] : "{}"));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
