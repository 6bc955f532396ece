#include "online_models/traffic/kind.hpp"

#include "online_models/traffic/made_up.hpp"
#include "online_models/traffic/queries/queries.hpp"
#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {
namespace {

Kind describe_kind() {
  Kind traffic{.name = "traffic",
               .default_model = "traffic",
               .methods = method_names(),
               .revisions = {{"auto", 2},
                             {"window", 2},
                             {"linear_decay", 2},
                             {"exponential_decay", 2},
                             {"autoregression", 2}},
               .fields = {.key = {"series",
                                  {"seriesid", "uniqueid", "seriesname", "metric", "metricname", "sensor",
                                   "sensorid", "host", "region", "site", "name", "key"},
                                  true},
                          .item = {},
                          .value = {"value",
                                    {"y", "count", "hits", "requests", "views", "pageviews", "visits",
                                     "traffic", "volume", "trafficvolume", "val", "cnt"},
                                    true}},
               .create = [](SettingsReader& settings) -> std::unique_ptr<Model> {
                 return std::make_unique<TrafficModel>(Settings::read(settings));
               },
               .queries = {},
               .commands = patterns::PatternStore<double>::commands(),
               .descriptions = Calendar::shape(),
               .make_up = make_up_traffic};
  for (const auto queries :
       {forecast_queries, series_queries, incident_queries, calendar_queries, patterns::queries<double>})
    std::ranges::move(queries(), std::back_inserter(traffic.queries));
  std::ranges::move(Calendar::commands(), std::back_inserter(traffic.commands));
  traffic.commands.push_back(
      {.collection = "incidents",
       .remove = true,
       .id_is_key = true,
       .summary = "Closes a series' open incident, and takes the series as it is now for its normal.",
       .parameters = {},
       .example = "{}",
       .check = [](const Command&) {}});
  traffic.commands.push_back({.collection = "series",
                              .remove = true,
                              .id_is_key = true,
                              .summary = "Deletes a series and all that was learned of it.",
                              .parameters = {},
                              .example = "{}",
                              .check = [](const Command&) {}});
  return traffic;
}

}  // namespace

const Kind& kind() {
  static const Kind traffic = describe_kind();
  return traffic;
}

}  // namespace freshet::traffic
