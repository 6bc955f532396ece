#include "online_models/core/settings_reader.hpp"
#include "online_models/traffic/queries/pages.hpp"
#include "online_models/traffic/queries/queries.hpp"

namespace freshet::traffic {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json run_calendar(const Model& untyped, const Request& request) {
  const Calendar& calendar = pages::traffic_of(untyped).forecasters().calendar();
  const std::string after = request.text("after").value_or("");
  const std::size_t limit = pages::limit_of(request);
  std::map<std::string, Calendar::Entry> found;
  for (const Occasion& occasion : calendar.occasions(request.text("series"))) {
    Calendar::Entry entry = calendar.entry(occasion.entry);
    if (entry.id > after) found[entry.id] = entry;
    if (found.size() > limit + 1) found.erase(std::prev(found.end()));
  }
  Json entries = Json::array();
  for (const auto& [id, entry] : found) {
    if (entries.size() == limit) break;
    entries.push_back({{"id", id},
                       {"name", entry.name},
                       {"date", entry.date},
                       {"end", text_or_null(entry.end)},
                       {"series", text_or_null(entry.series)}});
  }
  Json next = found.size() > limit ? entries.back()["id"] : Json();
  return {{"calendar", std::move(entries)}, {"next", std::move(next)}};
}

Json run_effects(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const Forecasters& forecasters = model.forecasters();
  const std::string series = request.required_text("series");
  const Index index = pages::known_series(model, series);
  std::map<std::uint64_t, Index> entry_by_name;
  for (const Occasion& occasion : forecasters.calendar().occasions(series))
    entry_by_name[occasion.name_hash] = occasion.entry;
  std::map<std::string, Json> by_name;
  for (const auto& [name_hash, entry] : entry_by_name) {
    const std::string name = forecasters.calendar().entry(entry).name;
    const NamedEffects::Summary seen = forecasters.effect_of(index, name_hash);
    const bool has_ratio = seen.days > 0 && seen.value >= 0 && seen.ordinary > 0;
    by_name[name] = {
        {"name", name},
        {"days", seen.days},
        {"factor",
         has_ratio ? Json(std::rint(seen.value / seen.ordinary * kThousandths) / kThousandths) : Json()},
        {"size", seen.days > 0 ? Json(size_text(seen.value, seen.ordinary)) : Json()}};
  }
  Json effects = Json::array();
  for (auto& [name, effect] : by_name) effects.push_back(std::move(effect));
  const double cycle = forecasters.cycle_length(index);
  return {{"series", series},
          {"effects", std::move(effects)},
          {"cycle", cycle > 0 ? Json(std::rint(100 * cycle) / 100) : Json()}};
}

bool has_long_calendar(const Model& model, const Request& /*request*/) {
  return pages::traffic_of(model).forecasters().calendar().size() > pages::kQuickPoints;
}

}  // namespace

std::vector<QuerySpec> calendar_queries() {
  using Type = Parameter::Type;
  return {{.name = "calendar",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The named days, in the order of their ids.",
           .parameters = {{"series", Type::text, "Only those that concern this series."},
                          pages::limit_parameter(),
                          pages::after_parameter()},
           .example = R"({"limit":10})",
           .run = run_calendar,
           .slow = has_long_calendar},
          {.name = "effects",
           .verbs = QuerySpec::Verbs::get,
           .summary =
               "What each name in the calendar has done to a series, and a cycle of its own if it has one.",
           .parameters = {{"series", Type::text, "The series.", true}},
           .example = R"({"series":"europe"})",
           .run = run_effects,
           .slow = has_long_calendar}};
}

}  // namespace freshet::traffic
