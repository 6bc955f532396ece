#include "online_models/traffic/made_up.hpp"

#include <fmt/compile.h>

#include <array>

#include "online_models/core/random.hpp"
#include "online_models/traffic/time/zone.hpp"

namespace freshet::traffic {
namespace {

constexpr std::array<std::string_view, 6> kRegions{"europe", "americas", "asia",
                                                   "africa", "oceania",  "india"};
/// Relative traffic by local hour: a lunchtime shoulder and an evening peak.
constexpr std::array<double, 24> kDayShape{0.42, 0.30, 0.23, 0.20, 0.21, 0.28, 0.48, 0.80,
                                           1.10, 1.22, 1.25, 1.32, 1.50, 1.38, 1.24, 1.20,
                                           1.26, 1.40, 1.62, 1.85, 1.90, 1.55, 1.05, 0.66};

class MadeUpTraffic {
 public:
  explicit MadeUpTraffic(const Population& population)
      : random_(population.seed), regions_(population.keys == 0 ? kRegions.size() : population.keys) {
    for (Region& region : regions_) {
      region = {.size = static_cast<float>(200 * std::pow(25, random_.uniform())),
                .weekend = static_cast<float>(0.5 + 0.3 * random_.uniform()),
                .wander = 0,
                .hours_east = random_.below(24)};
    }
    const auto hours = static_cast<std::int64_t>((population.events + regions_.size() - 1) / regions_.size());
    // A very long stream of few series would begin before 1970, so it is sampled more often.
    while (step_ms_ > 1 && hours * step_ms_ > population.end_ms / 2)
      step_ms_ = std::max<std::int64_t>(step_ms_ / 60, 1);
    ts_ms_ = (population.end_ms / step_ms_ - std::max<std::int64_t>(hours - 1, 0)) * step_ms_;
  }

  Event operator()() {
    constexpr std::uint32_t kValuesPerBurst = 4000;
    constexpr std::int64_t kSaturday = 2;  // 1970 began on a Thursday.
    if (turn_ == regions_.size()) {
      turn_ = 0;
      ts_ms_ += step_ms_;
    }
    Region& region = regions_[turn_];
    region.wander = static_cast<float>(0.99 * region.wander + 0.02 * noise());
    const std::uint64_t hour = ts_ms_ / kHourMs + region.hours_east;
    const bool weekend = (hour / 24 + 7 - kSaturday) % 7 < 2;
    const double usual =
        region.size * kDayShape[hour % 24] * (weekend ? region.weekend : 1) * (1 + region.wander);
    const double burst = random_.below(kValuesPerBurst) == 0 ? 3 : 1;
    const double value = std::max(0.0, std::rint(burst * usual + 2.5 * std::sqrt(usual) * noise()));
    return {.key = name_of(turn_++), .item = {}, .value = value, .ts_ms = ts_ms_, .now_ms = ts_ms_};
  }

 private:
  struct Region {
    float size;
    float weekend;
    float wander;
    std::uint32_t hours_east;
  };

  /// Bell-shaped enough, with a deviation of 0.41, and far quicker than a normal draw.
  double noise() { return random_.uniform() - random_.uniform(); }

  std::string_view name_of(std::size_t number) {
    const std::string_view region = kRegions[number % kRegions.size()];
    if (number < kRegions.size()) return region;
    return {name_.data(),
            fmt::format_to(name_.data(), FMT_COMPILE("{}-{}"), region, number / kRegions.size())};
  }

  Random random_;
  std::vector<Region> regions_;
  std::size_t turn_ = 0;
  std::int64_t step_ms_ = kHourMs;
  std::int64_t ts_ms_;
  std::array<char, 32> name_{};
};

}  // namespace

EventGenerator make_up_traffic(const Population& population) { return MadeUpTraffic(population); }

}  // namespace freshet::traffic
