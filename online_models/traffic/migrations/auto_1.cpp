// From the first release's `auto`, whose bands had five other features, and which had no TrendBank.

#include <bit>

#include "online_models/core/archive.hpp"
#include "online_models/traffic/automatic/auto_forecasters.hpp"

namespace freshet::traffic {
namespace {

using Features = std::array<float, kFarFeatures>;

/// Where each of today's far features lay, or −1.
constexpr std::array<int, kFarFeatures> kOldPlaces{0, 1, 2, 3, 4, 5, 6, 7, -1, 9, 10, -1, -1, -1, 15, -1};

template <class Value>
std::array<Value, kFarFeatures> rearranged(const std::array<Value, kFarFeatures>& old) {
  std::array<Value, kFarFeatures> values{};
  for (std::size_t i = 0; i < kFarFeatures; ++i) {
    if (kOldPlaces[i] >= 0) values[i] = old[kOldPlaces[i]];
  }
  return values;
}

struct Regression0 {
  std::array<Features, kFarFeatures> products;
  Features moments;
  Features weights;
  std::uint32_t unsolved;
  std::uint32_t interval;
};

struct Arbiter0 {
  float learned_error;
  float structural_error;
  float count;
  float share;
};

}  // namespace

Migration AutoForecasters::Band::migration_from(std::uint32_t /*layout*/) {
  struct Band0 {
    Regression0 regression;
    Mixture mixture;
    ErrorScale scale;
  };
  return Migration::of<Band0>([](const Band0& old) {
    Regression0 sums = old.regression;
    sums.products = rearranged(sums.products);
    for (Features& row : sums.products) row = rearranged(row);
    sums.moments = rearranged(sums.moments);
    // What has answered so far goes on until there are errors to judge by.
    const auto probes = static_cast<float>(old.scale.count());
    Band band{std::bit_cast<RidgeRegression<kFarFeatures>>(sums), old.mixture, old.scale,
              std::bit_cast<Arbiter>(Arbiter0{0, 0, probes, probes > 0 ? 1.0F : 0.0F})};
    if (probes > 0) band.regression.solve({.forgetting = 1, .ridge = 30});
    return band;
  });
}

Migration AutoForecasters::Probe::migration_from(std::uint32_t /*layout*/) {
  return Migration::of<Sample<kFarFeatures>>([](Sample<kFarFeatures> sample) {
    sample.features = rearranged(sample.features);
    return Probe{sample};
  });
}

void AutoForecasters::start_trends(Index index, const Seasons& seasons, Step step, Scale scale) {
  Archive::require(index < std::min(presents_.size(), next_slots_.size()),
                   "a series' tables disagree in size");
  trends_.reach(index);
  Trends& trends = trends_.write(index);
  filters_.resize(index, trends.bank.restart(seasons, step, scale));
  Archive::require(is_consistent(index), "a series' tables disagree in size");
  const Present& present = presents_.read(index);
  trends.arbiter =
      std::bit_cast<Arbiter>(Arbiter0{0, 0, static_cast<float>(next_slots_.read(index).scale.count()), 1});
  trends.of_newest = {present.of_newest.level, present.of_newest.level, 0};
  trends.of_next = {present.of_next.level, present.of_next.level, 0};
  trends.has_come_round = present.now.past.has_come_round(bins_.read(index)) ? 1 : 0;
}

void AutoForecasters::learn_trend(Index index, Position position, double level) {
  trends_.write(index).bank.observe(position, level, false, filters_.write(index));
}

std::optional<double> AutoForecasters::usual_level(Index index, double length, double from, double to) const {
  const Past& past = presents_.read(index).now.past;
  for (const Season& season : past.seasons()) {
    if (season.bins() == 0 || std::abs(season.length() - length) > 0.5) continue;
    const auto bins = season.own(bins_.read(index));
    const auto first = static_cast<std::size_t>(from * season.bins() + 1e-6);
    const auto end = std::max(static_cast<std::size_t>(to * season.bins() + 1e-6), first + 1);
    double sum = 0;
    double visited = 0;
    for (const SeasonBin& bin : bins.subspan(first, end - first)) {
      sum += bin.visits > 0 ? bin.usual : 0;
      visited += bin.visits > 0 ? 1 : 0;
    }
    if (visited > 0) return past.origin() + sum / visited;
  }
  return std::nullopt;
}

}  // namespace freshet::traffic
