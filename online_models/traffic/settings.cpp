#include "online_models/traffic/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"
#include "online_models/traffic/textbook/autoregression.hpp"

namespace freshet::traffic {
namespace {

constexpr std::int64_t kMostValuesKept = 100'000;
constexpr std::int64_t kMostGaugedSeries = 1000;
/// Bounds the slots that a series holds open, and so the work of closing them.
constexpr std::int64_t kMostStepsOfGrace = 1000;

Step step_from(const SettingsReader& reader, std::string_view key, const std::string& text) {
  const auto step = Step::parse(text);
  if (!step) {
    reader.fail(key,
                fmt::format("'{}' is not a length of time from 1ms to 10y (ms, s, m, h, d, w, mo, y)", text));
  }
  return *step;
}

std::vector<std::int32_t> read_lags(SettingsReader& reader) {
  std::vector<std::int32_t> lags;
  for (const double lag : reader.numbers("lags", {})) {
    if (lag != std::floor(lag) || lag < 1 || lag > kMostValuesKept ||
        lags.size() == Autoregressions::kMostLags || std::ranges::count(lags, lag) > 0) {
      reader.fail("lags", fmt::format("expected up to {} different whole numbers from 1 to {}",
                                      Autoregressions::kMostLags, kMostValuesKept));
    }
    lags.push_back(static_cast<std::int32_t>(lag));
  }
  reader.mean("lags", lags);  // Their order is that of the stored weights, so it counts.
  return lags;
}

std::optional<std::vector<Step>> read_seasons(SettingsReader& reader, Step step) {
  const auto texts = reader.texts("seasons", {"auto"});
  if (texts == std::vector<std::string>{"auto"}) return std::nullopt;
  if (texts.size() > 2) reader.fail("seasons", "expected at most two");
  std::vector<Step> seasons;
  for (const std::string& text : texts) {
    seasons.push_back(step_from(reader, "seasons", text));
    if (seasons.back().ms < 2 * step.ms) reader.fail("seasons", fmt::format("'{}' is under two steps", text));
  }
  std::ranges::sort(seasons, {}, &Step::ms);
  std::vector<std::string> canonical;
  canonical.reserve(seasons.size());
  for (const Step season : seasons) {  // Of a season, only the mean length counts.
    canonical.push_back((season.ms % kMonthMs == 0 ? Step::of_months(season.ms / kMonthMs) : season).text());
  }
  reader.mean("seasons", canonical);
  return seasons;
}

/// Under any name but "UTC", long steps go by the calendar and follow no drift. So there UTC's aliases equal
/// only each other.
std::string canonical_zone(const std::string& name, Step step) {
  constexpr auto kAliases = std::to_array<std::string_view>(
      {"UTC", "UCT", "Universal", "Zulu", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich"});
  constexpr std::string_view kArea = "Etc/";
  const std::string_view place = std::string_view(name).substr(name.starts_with(kArea) ? kArea.size() : 0);
  if (name == "UTC" || std::ranges::find(kAliases, place) == kAliases.end()) return name;
  return step.known() && step.ms < Grid::kShortestLocalStepMs ? "UTC" : "Etc/UTC";
}

void read_aggregate(SettingsReader& reader, Settings& settings) {
  const std::vector<std::string> names{"none", "count", "sum", "mean", "max", "last", "min"};
  const std::string name = reader.text("aggregate", names.front());
  settings.aggregate = static_cast<Aggregate>(std::ranges::find(names, name) - names.begin());
  if (settings.aggregate == Aggregate::percentile) {
    const char* end = name.data() + name.size();
    if (!name.starts_with('p') ||
        std::from_chars(&name[1], end, settings.percent, std::chars_format::fixed).ptr != end ||
        std::isnan(settings.percent) || settings.percent <= 0 || settings.percent >= 100) {
      reader.fail("aggregate", fmt::format("'{}' is none of {}, nor a percentile such as p95 or p99.9", name,
                                           fmt::join(names, ", ")));
    }
    reader.mean("aggregate", fmt::format("p{}", settings.percent));
  }
  settings.counter = reader.flag("counter", false);
  constexpr std::array kForCounters{Aggregate::none, Aggregate::sum, Aggregate::max, Aggregate::last};
  if (settings.counter && std::ranges::count(kForCounters, settings.aggregate) == 0)
    reader.fail("counter",
                R"(the increases within a slot are added up: set 'aggregate' to "sum", or leave it out)");
}

void read_bounds(SettingsReader& reader, Settings& settings) {
  const std::vector<double> bounds = reader.numbers("bounds", {});
  if (!bounds.empty() && (bounds.size() != 2 || bounds[0] >= bounds[1]))
    reader.fail("bounds", "expected the lowest and then the highest value, such as [0, 100]");
  settings.lowest = bounds.empty() ? -std::numeric_limits<double>::infinity() : bounds[0];
  settings.highest = bounds.empty() ? std::numeric_limits<double>::infinity() : bounds[1];
  reader.mean("bounds", bounds);
}

void read_timing(SettingsReader& reader, Settings& settings) {
  const std::string step = reader.text("step", "auto");
  if (step != "auto") {
    settings.step = step_from(reader, "step", step);
    reader.mean("step", settings.step.text());
  }
  settings.seasons = read_seasons(reader, settings.step);

  const std::string zone_name = reader.text("time_zone", "UTC");
  const auto zone = Zone::named(zone_name);
  if (!zone) reader.fail("time_zone", fmt::format("'{}' is not a zone such as Europe/Berlin", zone_name));
  settings.zone = *zone;
  reader.mean("time_zone", canonical_zone(zone_name, settings.step));

  read_aggregate(reader, settings);
  const bool gathers = settings.aggregate != Aggregate::none;
  if (gathers && !settings.step.known()) reader.fail("aggregate", R"(needs a 'step' as well, such as "1m")");
  const std::int64_t most_grace_ms = gathers ? kMostStepsOfGrace * settings.step.ms : kYearMs;
  const Step usual_grace{std::min(std::clamp(settings.step.ms, 5 * kSecondMs, kMinuteMs), most_grace_ms)};
  settings.grace_ms = reader.duration_ms("grace", usual_grace.text(), "0s", Step{most_grace_ms}.text());
  settings.silent_slots = reader.integer("silent_slots", 1440, 0, 10'080);
}

}  // namespace

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names{"auto", "window", "linear_decay", "exponential_decay",
                                              "autoregression"};
  return names;
}

Settings Settings::read(SettingsReader& reader) {
  Settings settings{};
  settings.method = static_cast<Method>(reader.choice("method", method_names()));
  settings.window = static_cast<std::uint32_t>(reader.integer("window", 12, 1, kMostValuesKept));
  settings.alpha = reader.number("alpha", 0.3, 0, 1);
  settings.lags = read_lags(reader);
  settings.forgetting = reader.number("forgetting", 0.9999, 0.5, 1);
  read_timing(reader, settings);
  settings.publish_steps = reader.integer("publish_steps", 1, 0, kLongestNearHorizon);
  settings.interval = reader.number("interval", 0.9, 0.5, 0.999);
  read_bounds(reader, settings);
  settings.sensitivity = reader.number("sensitivity", 1, 0.1, 4);
  settings.direction = static_cast<Direction>(reader.choice("direction", {"both", "down", "up"}));
  settings.history = static_cast<std::uint32_t>(reader.integer("history", 200, 16, kMostValuesKept));
  settings.gauge_series = reader.texts("gauge_series", {});
  if (std::ssize(settings.gauge_series) > kMostGaugedSeries) {
    reader.fail("gauge_series", fmt::format("expected at most {} names", kMostGaugedSeries));
  }
  std::ranges::sort(settings.gauge_series);
  const auto repeats = std::ranges::unique(settings.gauge_series);
  settings.gauge_series.erase(repeats.begin(), repeats.end());
  reader.mean("gauge_series", settings.gauge_series);
  settings.gauge_limit = static_cast<std::uint32_t>(reader.integer("gauge_limit", 20, 0, kMostGaugedSeries));
  settings.peak_ahead_ms = reader.duration_ms("peak_ahead", "30m", "0s", "1d");
  reader.fix({"method", "lags", "step", "seasons", "time_zone", "aggregate", "counter"});
  return settings;
}

}  // namespace freshet::traffic
