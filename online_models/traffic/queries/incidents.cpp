#include <charconv>

#include "online_models/traffic/queries/pages.hpp"
#include "online_models/traffic/queries/queries.hpp"

namespace freshet::traffic {
namespace {

/// Minus the start, and the series: the newest come first.
using Rank = std::pair<std::int64_t, std::string_view>;

Rank rank_of(const Json& entry) {
  return {-entry.at("start").get<std::int64_t>(), entry.at("series").get_ref<const std::string&>()};
}

Json incidents_page(Json entries, bool more) {
  Json next = more
                  ? Json(fmt::format("{}/{}", -rank_of(entries.back()).first, rank_of(entries.back()).second))
                  : Json();
  return {{"incidents", std::move(entries)}, {"next", std::move(next)}};
}

Rank read_cursor(std::string_view text) {
  std::int64_t start_ms = 0;
  const auto [slash, error] = std::from_chars(text.begin(), text.end(), start_ms);
  if (error != std::errc() || slash == text.end() || *slash != '/' ||
      start_ms == std::numeric_limits<std::int64_t>::min())
    throw BadRequest("'after' is not the 'next' of a page");
  return {-start_ms, {slash + 1, text.end()}};
}

/// A mean has more digits than it deserves.
double to_six_digits(double value) { return std::strtod(fmt::format("{:.6g}", value).c_str(), nullptr); }

Json incident_json(std::string_view series, const Incident& incident) {
  return {{"series", series},
          {"start", incident.start_ms},
          {"end", incident.is_open() ? Json() : Json(incident.end_ms)},
          {"kind", incident.kind()},
          {"direction", incident.direction()},
          {"size", incident.size()},
          {"value", to_six_digits(incident.value)},
          {"expected", to_six_digits(incident.expected)},
          {"accepted", incident.state == Incident::State::accepted}};
}

Json run_incidents(const Model& untyped, const Request& request) {
  const TrafficModel& model = pages::traffic_of(untyped);
  const Forecasters& forecasters = model.forecasters();
  const bool wants_open = request.flag("open", true);
  const bool wants_closed = !request.flag("open", false);
  const auto cursor = request.text("after");
  const auto after = cursor ? std::optional(read_cursor(*cursor)) : std::nullopt;
  const std::size_t limit = pages::limit_of(request);

  // One more than the limit is kept, to tell whether there are more.
  std::map<Rank, Incident> found;
  const auto collect = [&](Index index) {
    if (!wants_closed && !forecasters.has_open_incident(index)) return;
    for (const Incident& incident : forecasters.incidents(index)) {
      const Rank rank{-incident.start_ms, model.keys().name(index)};
      if ((after && rank <= *after) || !(incident.is_open() ? wants_open : wants_closed)) continue;
      found.emplace(rank, incident);
      if (found.size() > limit + 1) found.erase(std::prev(found.end()));
    }
  };
  if (const auto name = request.text("series")) {
    collect(pages::known_series(model, *name));
  } else {
    for (Index index = 0; index < model.keys().end(); ++index) {
      if (model.keys().live(index)) collect(index);
    }
  }
  Json entries = Json::array();
  for (const auto& [rank, incident] : found) {
    if (entries.size() < limit) entries.push_back(incident_json(rank.second, incident));
  }
  return incidents_page(std::move(entries), found.size() > limit);
}

Json merge_incidents(const std::vector<Json>& answers, const Request& request) {
  std::map<Rank, const Json*> found;
  bool more = false;
  for (const Json& page : answers) {
    more = more || !page.at("next").is_null();
    for (const Json& entry : page.at("incidents")) found[rank_of(entry)] = &entry;
  }
  const std::size_t limit = pages::limit_of(request);
  Json entries = Json::array();
  for (const auto& [rank, entry] : found) {
    if (entries.size() < limit) entries.push_back(*entry);
  }
  return incidents_page(std::move(entries), more || found.size() > limit);
}

}  // namespace

std::vector<QuerySpec> incident_queries() {
  using Type = Parameter::Type;
  return {{.name = "incidents",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The stretches in which series were away from their normal, newest first.",
           .parameters = {{"series", Type::text, "Without it, those of every series."},
                          {"open", Type::flag, "Only the open ones, or only the past ones."},
                          pages::limit_parameter(),
                          pages::after_parameter()},
           .example = R"({"limit":10})",
           .run = run_incidents,
           .slow =
               [](const Model& model, const Request& request) {
                 return !request.text("series") && model.keys().end() > pages::kQuickPoints;
               },
           .merge = merge_incidents}};
}

}  // namespace freshet::traffic
