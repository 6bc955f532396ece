#include "online_models/traffic/queries.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {
namespace {

constexpr std::int64_t kUsualPage = 100;
constexpr std::int64_t kLargestPage = 10'000;
/// A page of long forecasts ends early, at about 15 MB of JSON.
constexpr std::int64_t kMostPointsPerPage = 200'000;
/// About a millisecond's worth of each.
constexpr std::size_t kQuickPoints = 1000;
constexpr std::size_t kQuickSeriesScanned = 20'000;

const TrafficModel& traffic_of(const Model& model) { return static_cast<const TrafficModel&>(model); }

Index known_series(const TrafficModel& model, const std::string& name) {
  const auto index = model.keys().find(name);
  if (!index) throw BadRequest(fmt::format("unknown series '{}'", name), 404);
  return *index;
}

std::int64_t steps_asked(const Request& request) { return request.integer("steps", 24, 1, kLongestHorizon); }

std::size_t series_per_page(const Request& request) {
  return static_cast<std::size_t>(request.integer("limit", kUsualPage, 1, kLargestPage));
}

std::size_t forecasts_per_page(const Request& request) {
  return std::min(series_per_page(request),
                  static_cast<std::size_t>(kMostPointsPerPage / steps_asked(request)));
}

/// `entries` each name their `series`, in order. The last is the cursor if there are `more`.
Json page_of(const char* field, Json entries, bool more) {
  Json next = more ? entries.back()["series"] : Json();
  return {{field, std::move(entries)}, {"next", std::move(next)}};
}

/// Series go in the order of their names, which is the same on every shard.
template <class Describe>
Json list_page(const char* field, const IdTable& ids, const Request& request, std::size_t limit,
               Describe describe) {
  const std::string after = request.text("after").value_or("");
  std::vector<std::pair<std::string_view, Index>> names;
  for (Index index = 0; index < ids.end(); ++index) {
    if (ids.live(index) && ids.name(index) > after) names.emplace_back(ids.name(index), index);
  }
  const auto end = names.begin() + static_cast<std::ptrdiff_t>(std::min(limit, names.size()));
  std::partial_sort(names.begin(), end, names.end());
  Json entries = Json::array();
  for (auto name = names.begin(); name != end; ++name) entries.push_back(describe(name->second));
  return page_of(field, std::move(entries), end != names.end());
}

Json merge_pages(const char* field, const std::vector<Json>& pages, std::size_t limit) {
  std::map<std::string_view, const Json*> by_name;
  bool more = false;
  for (const Json& page : pages) {
    more = more || !page.at("next").is_null();
    for (const Json& entry : page.at(field))
      by_name[entry.at("series").get_ref<const std::string&>()] = &entry;
  }
  Json entries = Json::array();
  for (const auto& [name, entry] : by_name) {
    if (entries.size() < limit) entries.push_back(*entry);
  }
  return page_of(field, std::move(entries), more || by_name.size() > limit);
}

/// Member by member, which is several times quicker than from an initializer list.
Json point_json(std::int64_t ts_ms, const char* value_field, const Point& point) {
  Json json = Json::object();
  json.emplace("ts", ts_ms);
  json.emplace(value_field, point.value);
  json.emplace("lower", point.lower);
  json.emplace("upper", point.upper);
  return json;
}

Json run_forecast(const Model& untyped, const Request& request) {
  const TrafficModel& model = traffic_of(untyped);
  const std::int64_t steps = steps_asked(request);
  const auto describe = [&](Index index) {
    Json points = Json::array();
    Forecasters::Outlook outlook(model.forecasters(), index);
    for (std::int64_t ahead = 1; ahead <= steps && outlook.step().known(); ++ahead) {
      points.push_back(point_json(outlook.ts_ms(ahead), "value", outlook.at(ahead)));
    }
    return Json{{"series", model.keys().name(index)}, {"points", std::move(points)}};
  };
  const auto name = request.text("series");
  if (!name) return list_page("forecasts", model.keys(), request, forecasts_per_page(request), describe);
  return page_of("forecasts", Json::array({describe(known_series(model, *name))}), false);
}

Json run_series(const Model& untyped, const Request& request) {
  const TrafficModel& model = traffic_of(untyped);
  const Forecasters& forecasters = model.forecasters();
  return list_page("series", model.keys(), request, series_per_page(request), [&](Index index) {
    const Step step = forecasters.grid(index).step();
    Json entry{{"series", model.keys().name(index)},
               {"step", step.known() ? Json(step.text()) : Json()},
               {"slots", forecasters.count(index)}};
    if (forecasters.count(index) == 0) return entry;
    const Observation& newest = forecasters.history(index).ago(0);
    entry.emplace("ts", std::int64_t{newest.ts_ms});
    entry.emplace("value", newest.value);
    entry.emplace("anomaly", newest.anomaly != 0);
    return entry;
  });
}

Json run_history(const Model& untyped, const Request& request) {
  const TrafficModel& model = traffic_of(untyped);
  const std::string name = request.required_text("series");
  const History history = model.forecasters().history(known_series(model, name));
  const auto limit = request.integer("limit", model.settings().history, 1, kMostPointsPerPage);
  Json points = Json::array();
  for (std::size_t age = std::min(static_cast<std::size_t>(limit), history.size()); age-- > 0;) {
    const Observation& seen = history.ago(age);
    Json point = point_json(seen.ts_ms, "predicted", seen.expected);
    if (std::isnan(seen.expected.value)) point["predicted"] = point["lower"] = point["upper"] = nullptr;
    point.emplace("value", seen.value);
    point.emplace("anomaly", seen.anomaly != 0);
    points.push_back(std::move(point));
  }
  return {{"series", name}, {"points", std::move(points)}};
}

bool is_slow_page(const Model& model, std::size_t limit, std::size_t points_each) {
  const IdTable& ids = traffic_of(model).keys();
  return ids.end() > kQuickSeriesScanned ||
         std::min<std::size_t>(limit, ids.size()) * points_each > kQuickPoints;
}

}  // namespace

std::vector<QuerySpec> series_queries() {
  using Type = Parameter::Type;
  const Parameter limit{"limit", Type::integer,
                        "How many series a page holds: 100 by default, at most 10,000."};
  const Parameter after{"after", Type::text, "The `next` of the page before."};
  return {{.name = "forecast",
           .verbs = QuerySpec::Verbs::get,
           .summary = "Forecasts with intervals, from each series' newest slot on.",
           .parameters = {{"series", Type::text, "Without it, every series, in pages."},
                          {"steps", Type::integer, "How many slots ahead: 24 by default, at most 2,016."},
                          limit,
                          after},
           .example = R"({"series":"europe","steps":24})",
           .run = run_forecast,
           .slow =
               [](const Model& model, const Request& request) {
                 const auto steps = static_cast<std::size_t>(steps_asked(request));
                 return request.text("series") ? steps > kQuickPoints
                                               : is_slow_page(model, forecasts_per_page(request), steps);
               },
           .merge =
               [](const std::vector<Json>& pages, const Request& request) {
                 return merge_pages("forecasts", pages, forecasts_per_page(request));
               }},
          {.name = "series",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The series known, each with its step and newest value.",
           .parameters = {limit, after},
           .example = R"({"limit":10})",
           .run = run_series,
           .slow = [](const Model& model,
                      const Request& request) { return is_slow_page(model, series_per_page(request), 2); },
           .merge =
               [](const std::vector<Json>& pages, const Request& request) {
                 return merge_pages("series", pages, series_per_page(request));
               }},
          {.name = "history",
           .verbs = QuerySpec::Verbs::get,
           .summary = "A series' recent values beside what was forecast for them, oldest first.",
           .parameters = {{"series", Type::text, "The series.", true},
                          {"limit", Type::integer,
                           "How many of the newest values; by default all that are kept."}},
           .example = R"({"series":"europe","limit":48})",
           .run = run_history,
           .slow = [](const Model& model, const Request&) {
             return traffic_of(model).settings().history > kQuickPoints;
           }}};
}

}  // namespace freshet::traffic
