#pragma once

#include <functional>

#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {

constexpr int kDaySlots = 288;
constexpr std::int64_t kSlotMs = 5 * kMinuteMs;

inline double poisson(Random& random, double mean) {
  if (mean > 50) return std::max(0.0, std::rint(mean + std::sqrt(mean) * random.normal()));
  const auto wait = [&] { return -std::log(1 - random.uniform()); };
  double count = 0;
  for (double time = wait(); time < mean; time += wait()) ++count;
  return count;
}

/// Requests in five minutes: 200 at night, 1,200 on weekday afternoons, and 800 on those of the weekend.
inline double site_curve(int slot) {
  const double hours_from_peak = slot % kDaySlots / 12.0 - 14;
  return 200 + (slot / kDaySlots % 7 < 5 ? 1000 : 600) * std::exp(-hours_from_peak * hours_from_peak / 18);
}

constexpr int slot_at(int day, int hour) { return day * kDaySlots + 12 * hour; }
constexpr std::int64_t time_of(int slot) { return kMondayMs + slot * kSlotMs; }

/// A web site with counting noise and 3% of jitter, sampled every five minutes from a Monday on.
class Site : public Feed {
 public:
  using Curve = std::function<double(int slot)>;

  explicit Site(const Json& settings = Json::object(), std::uint64_t seed = 1)
      : Feed(settings), random_(seed) {}

  /// Goes on to just before `end`, and returns the records.
  std::vector<Json> run(int end, const Curve& mean = site_curve) {
    return run_exactly(end, [&](int slot) { return noisy(mean(slot)); });
  }
  std::vector<Json> run_at(int end, double factor) {
    return run(end, [&](int slot) { return factor * site_curve(slot); });
  }
  std::vector<Json> run_exactly(int end, const Curve& value) {
    for (; slot_ < end; ++slot_) REQUIRE(offer(time_of(slot_), value(slot_)) == "");
    return published();
  }
  /// The same as `run`, but quicker for having no records.
  void settle(int end, const Curve& mean = site_curve) {
    Outbox unwanted(false);
    for (; slot_ < end; ++slot_)
      model().learn({"s", "", noisy(mean(slot_)), time_of(slot_), time_of(slot_)}, unwanted);
  }

  [[nodiscard]] int slot() const { return slot_; }
  [[nodiscard]] Json incidents(const Json& arguments = Json::object()) const {
    return ask("incidents", arguments)["incidents"];
  }
  /// The mean of |forecast − truth| / truth, over `steps`.
  [[nodiscard]] double forecast_error(int steps, const Curve& truth = site_curve) const {
    return relative_error(forecast(steps), slot_, truth);
  }

 private:
  double noisy(double mean) { return poisson(random_, mean * (1 + 0.03 * random_.normal())); }

  Random random_;
  int slot_ = 0;
};

inline std::ptrdiff_t count_anomalies(const std::vector<Json>& records) {
  return std::ranges::count(records, true, [](const Json& record) { return record["anomaly"].get<bool>(); });
}

}  // namespace freshet::traffic
