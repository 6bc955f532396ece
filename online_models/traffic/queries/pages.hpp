#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/traffic/traffic_model.hpp"

/// What traffic's queries share: finding a series, and answering in pages.
namespace freshet::traffic::pages {

/// A page of long forecasts ends early, at about 15 MB of JSON.
constexpr std::int64_t kMostPoints = 200'000;
/// About a millisecond's worth of each.
constexpr std::size_t kQuickPoints = 500;
constexpr std::size_t kQuickSeriesScanned = 20'000;

inline const TrafficModel& traffic_of(const Model& model) { return static_cast<const TrafficModel&>(model); }

inline Index known_series(const TrafficModel& model, const std::string& name) {
  const auto index = model.keys().find(name);
  if (!index) throw BadRequest(fmt::format("unknown series '{}'", name), 404);
  return *index;
}

inline Parameter limit_parameter() {
  return {"limit", Parameter::Type::integer, "How many a page holds: 100 by default, at most 10,000."};
}
inline Parameter after_parameter() {
  return {"after", Parameter::Type::text, "The `next` of the page before."};
}
inline std::size_t limit_of(const Request& request) {
  return static_cast<std::size_t>(request.integer("limit", 100, 1, 10'000));
}

/// Member by member, which is several times quicker than from an initializer list.
inline Json point_json(const char* value_field, const Point& point) {
  Json json = Json::object();
  json.emplace(value_field, point.value);
  json.emplace("lower", point.lower);
  json.emplace("upper", point.upper);
  return json;
}

/// `entries` each name their `series`, in order. The last is the cursor if there are `more`.
inline Json page_of(const char* field, Json entries, bool more) {
  Json next = more ? entries.back()["series"] : Json();
  return {{field, std::move(entries)}, {"next", std::move(next)}};
}

/// The series that the request names, or else a page of all, in the order of their names, which is the same
/// on every shard.
template <class Describe>
Json by_series(const char* field, const TrafficModel& model, const Request& request, std::size_t limit,
               Describe describe) {
  if (const auto name = request.text("series"))
    return page_of(field, Json::array({describe(known_series(model, *name))}), false);
  const IdTable& ids = model.keys();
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

inline Json merge_by_series(const char* field, const std::vector<Json>& pages, std::size_t limit) {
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

inline bool is_slow(const Model& model, const Request& request, std::size_t limit, std::size_t points_each) {
  const IdTable& ids = model.keys();
  if (request.text("series")) return points_each > kQuickPoints;
  return ids.end() > kQuickSeriesScanned ||
         std::min<std::size_t>(limit, ids.size()) * points_each > kQuickPoints;
}

}  // namespace freshet::traffic::pages
