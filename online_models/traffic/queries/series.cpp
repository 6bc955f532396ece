#include "online_models/traffic/queries/pages.hpp"
#include "online_models/traffic/queries/queries.hpp"

namespace freshet::traffic {
namespace {

Json number_or_null(double value) { return std::isnan(value) ? Json() : Json(value); }

void add_verdict(Json& entry, const Forecasters& forecasters, Index index, const Observation& seen) {
  const auto incident = forecasters.incident_of(index, seen);
  entry.emplace("ts", std::int64_t{seen.ts_ms});
  entry.emplace("value", seen.value);
  entry.emplace("expected", number_or_null(seen.normal));
  entry.emplace("anomaly", seen.anomaly != 0);
  entry.emplace("incident", incident ? Json(*incident) : Json());
}

Json run_series(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const Forecasters& forecasters = model.forecasters();
  return pages::by_series("series", model, request, pages::limit_of(request), [&](Index index) {
    const Step step = forecasters.grid(index).step();
    Json entry{{"series", model.keys().name(index)},
               {"step", step.known() ? Json(step.text()) : Json()},
               {"slots", forecasters.count(index)}};
    if (forecasters.count(index) > 0)
      add_verdict(entry, forecasters, index, forecasters.history(index).ago(0));
    return entry;
  });
}

Json run_history(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const std::string name = request.required_text("series");
  const Index index = pages::known_series(model, name);
  const History history = model.forecasters().history(index);
  const auto limit = request.integer("limit", model.settings().history, 1, pages::kMostPoints);
  Json points = Json::array();
  for (std::size_t age = std::min(static_cast<std::size_t>(limit), history.size()); age-- > 0;) {
    const Observation& seen = history.ago(age);
    Json point = pages::point_json("predicted", seen.expected);
    if (std::isnan(seen.expected.value)) point["predicted"] = point["lower"] = point["upper"] = nullptr;
    add_verdict(point, model.forecasters(), index, seen);
    points.push_back(std::move(point));
  }
  return {{"series", name}, {"points", std::move(points)}};
}

}  // namespace

std::vector<QuerySpec> series_queries() {
  using Type = Parameter::Type;
  return {{.name = "series",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The series known, each with its step and newest value.",
           .parameters = {pages::limit_parameter(), pages::after_parameter()},
           .example = R"({"limit":10})",
           .run = run_series,
           .slow =
               [](const Model& model, const Request& request) {
                 return pages::is_slow(model, request, pages::limit_of(request), 2);
               },
           .merge =
               [](const std::vector<Json>& answers, const Request& request) {
                 return pages::merge_by_series("series", answers, pages::limit_of(request));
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
             return pages::traffic_of(model).settings().history > pages::kQuickPoints;
           }}};
}

}  // namespace freshet::traffic
