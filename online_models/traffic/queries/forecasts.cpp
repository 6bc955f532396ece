#include <charconv>
#include <ranges>

#include "online_models/traffic/queries/pages.hpp"
#include "online_models/traffic/queries/queries.hpp"
#include "online_models/traffic/time/written_time.hpp"

namespace freshet::traffic {
namespace {

constexpr std::size_t kMostQuantiles = 20;

std::int64_t steps_asked(const Request& request) { return request.integer("steps", 24, 1, kLongestHorizon); }

std::vector<double> quantiles_asked(const Request& request) {
  std::vector<double> shares;
  for (const std::string& list : request.texts("quantiles")) {
    for (const auto part : std::views::split(list, ',')) {
      const std::string_view text(part.begin(), part.end());
      double& share = shares.emplace_back();
      if (std::from_chars(text.begin(), text.end(), share).ptr != text.end() || std::isnan(share) ||
          share <= 0 || share >= 1)
        throw BadRequest(
            fmt::format("'quantiles' has '{}'; expected numbers between 0 and 1, such as 0.1,0.99", text));
    }
  }
  if (shares.size() > kMostQuantiles)
    throw BadRequest(fmt::format("at most {} 'quantiles' may be asked for", kMostQuantiles));
  return shares;
}

std::size_t points_per_forecast(const Request& request) {
  return static_cast<std::size_t>(steps_asked(request)) * (1 + quantiles_asked(request).size() / 4);
}

/// Where a span ends at a time, the number of its points is not known before each series' step is.
std::size_t points_per_span(const Request& request) {
  constexpr std::size_t kCostOfPeak = 4;
  return request.text("to") ? pages::kMostPoints / 100
                            : kCostOfPeak * static_cast<std::size_t>(steps_asked(request));
}

std::size_t series_per_page(const Request& request, std::size_t points_each) {
  return std::clamp<std::size_t>(pages::kMostPoints / points_each, 1, pages::limit_of(request));
}

Json run_forecast(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const std::int64_t steps = steps_asked(request);
  const std::vector<double> shares = quantiles_asked(request);
  return pages::by_series(
      "forecasts", model, request, series_per_page(request, points_per_forecast(request)), [&](Index index) {
        Json points = Json::array();
        Forecasters::Outlook outlook(model.forecasters(), index);
        for (std::int64_t step = 0, ahead = 0; step < steps && outlook.step().known(); ++step) {
          ahead = outlook.next_open(ahead);
          const Point median = outlook.at(ahead);
          Json point = pages::point_json("value", median);
          point.emplace("ts", outlook.ts_ms(ahead));
          point.emplace("mean", outlook.mean(median, ahead));
          if (!shares.empty()) {
            const Distribution forecast = outlook.distribution(median, ahead);
            for (const double share : shares)
              point[fmt::format("q{}", share)] = outlook.quantile(forecast, share);
          }
          points.push_back(std::move(point));
        }
        return Json{{"series", model.keys().name(index)}, {"points", std::move(points)}};
      });
}

struct Span {
  Span(const Request& request, const Zone& zone) {
    const auto from = request.text("from");
    const auto to = request.text("to");
    if (to && request.text("steps")) throw BadRequest("give 'to' or 'steps', not both");
    if (from) from_ms = WrittenTime::read(*from, "from", zone).start_ms;
    if (to) to_ms = WrittenTime::read(*to, "to", zone).end_ms;
    if (to_ms <= from_ms) throw BadRequest("'to' is not after 'from'");
    if (!to) steps = steps_asked(request);
  }

  std::int64_t from_ms = std::numeric_limits<std::int64_t>::min();
  std::int64_t to_ms = std::numeric_limits<std::int64_t>::max();
  std::int64_t steps = std::numeric_limits<std::int64_t>::max();
};

Json describe_span(const TrafficModel& model, Index index, const Span& span) {
  const std::string_view name = model.keys().name(index);
  Forecasters::Outlook outlook(model.forecasters(), index);
  Json entry{{"series", name}, {"slots", 0},       {"from", nullptr},
             {"to", nullptr},  {"total", nullptr}, {"peak", nullptr}};
  if (!outlook.step().known()) return entry;

  std::vector<Distribution> slots;
  std::int64_t last = 0;
  std::int64_t highest = 0;
  double highest_mean = -std::numeric_limits<double>::infinity();
  double mean = 0;
  for (std::int64_t ahead = outlook.next_open(0), passed = 0;
       outlook.ts_ms(ahead) < span.to_ms && std::ssize(slots) < span.steps;
       ahead = outlook.next_open(ahead)) {
    if (++passed > kLongestHorizon)
      throw BadRequest(
          fmt::format("the span ends over {} steps after the newest value of '{}'", kLongestHorizon, name));
    if (outlook.ts_ms(ahead) < span.from_ms) continue;
    if (slots.empty()) entry["from"] = outlook.ts_ms(ahead);
    const Distribution& slot = slots.emplace_back(outlook.distribution(outlook.at(ahead), ahead));
    mean += slot.mean;
    if (slot.mean > highest_mean) std::tie(highest_mean, highest) = std::pair(slot.mean, ahead);
    last = ahead;
  }
  if (slots.empty()) return entry;

  const auto count = static_cast<double>(slots.size());
  const Point total = total_of(slots, model.settings().interval);
  const Point peak = peak_of(slots, model.settings().interval);
  entry["slots"] = slots.size();
  entry["to"] = outlook.ts_ms(last + 1);
  entry["total"] =
      pages::point_json("value", {outlook.tidied(total.value, count), outlook.tidied(total.lower, count),
                                  outlook.tidied(total.upper, count)});
  entry["total"]["mean"] = outlook.tidied(mean, count);
  entry["peak"] = pages::point_json(
      "value", {outlook.tidied(peak.value), outlook.tidied(peak.lower), outlook.tidied(peak.upper)});
  entry["peak"]["ts"] = outlook.ts_ms(highest);
  return entry;
}

Json run_span(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const Span span(request, model.settings().zone);
  return pages::by_series("spans", model, request, series_per_page(request, points_per_span(request)),
                          [&](Index index) { return describe_span(model, index, span); });
}

template <std::size_t (*PointsEach)(const Request&)>
bool is_slow(const Model& model, const Request& request) {
  return pages::is_slow(model, request, series_per_page(request, PointsEach(request)), PointsEach(request));
}

}  // namespace

std::vector<QuerySpec> forecast_queries() {
  using Type = Parameter::Type;
  const Parameter series{"series", Type::text, "Without it, every series, in pages."};
  const Parameter steps{"steps", Type::integer, "How many slots: 24 by default, at most 50,400."};
  return {{.name = "forecast",
           .verbs = QuerySpec::Verbs::get,
           .summary = "Forecasts with intervals, from each series' newest slot on.",
           .parameters = {series,
                          steps,
                          {"quantiles", Type::texts,
                           "Up to 20 shares, such as 0.1,0.99, for the fields `q0.1` and `q0.99`."},
                          pages::limit_parameter(),
                          pages::after_parameter()},
           .example = R"({"series":"europe","steps":24})",
           .run = run_forecast,
           .slow = is_slow<points_per_forecast>,
           .merge =
               [](const std::vector<Json>& answers, const Request& request) {
                 return pages::merge_by_series("forecasts", answers,
                                               series_per_page(request, points_per_forecast(request)));
               }},
          {.name = "span",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The total and the peak to expect over a span, with their intervals.",
           .parameters = {series,
                          steps,
                          {"from", Type::text,
                           "Its first day, or the time when it begins. By default the next slot."},
                          {"to", Type::text, "Its last day, or the time when it ends, in place of `steps`."},
                          pages::limit_parameter(),
                          pages::after_parameter()},
           .example = R"({"series":"europe","steps":24})",
           .run = run_span,
           .slow = is_slow<points_per_span>,
           .merge = [](const std::vector<Json>& answers, const Request& request) {
             return pages::merge_by_series("spans", answers,
                                           series_per_page(request, points_per_span(request)));
           }}};
}

}  // namespace freshet::traffic
