#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "common/extras.hpp"
#include "online_models/core/archive.hpp"
#include "online_models/core/id_table.hpp"
#include "online_models/core/kind.hpp"
#include "online_models/core/outbox.hpp"

namespace freshet::testing {

/// An Event that owns its ids.
struct OwnedEvent {
  std::string key;
  std::string item;
  double value;
  std::int64_t ts_ms;
  std::string extras{};

  [[nodiscard]] Event view() const { return {key, item, value, ts_ms, ts_ms, extras}; }
};

/// For OwnedEvent::extras, from an object with the kind's names.
inline std::string extras_of(const Kind& kind, const Json& fields) {
  ExtrasWriter writer;
  for (const auto& [name, value] : fields.items()) {
    if (value.is_string())
      writer.add(Extra<std::string_view>(kind.fields, name), value.get_ref<const std::string&>());
    if (value.is_number()) writer.add(Extra<double>(kind.fields, name), value.get<double>());
    if (value.is_boolean()) writer.add(Extra<bool>(kind.fields, name), value.get<bool>());
  }
  return std::string(writer.view());
}

inline std::vector<OwnedEvent> made_up(const Kind& kind, const Population& population) {
  std::vector<OwnedEvent> events;
  const EventGenerator next = kind.make_up(population);
  while (events.size() < population.events) {
    const Event event = next();
    events.push_back({std::string(event.key), std::string(event.item), event.value, event.ts_ms});
  }
  return events;
}

/// Turns each of a series' values into a few hits a minute apart, for gathering.
inline std::vector<OwnedEvent> as_hits(std::span<const OwnedEvent> samples) {
  constexpr std::int64_t kMostHits = 4;
  std::vector<OwnedEvent> hits;
  for (const OwnedEvent& sample : samples) {
    for (std::int64_t hit = 0; hit <= static_cast<std::int64_t>(sample.value) % kMostHits; ++hit) {
      hits.push_back({sample.key, sample.item, sample.value, sample.ts_ms + hit * 60'000});
    }
  }
  return hits;
}

/// Learns the events that pass `check`, and returns what was published. Like the daemon, it lets the model
/// see events before their turn.
inline std::vector<std::string> learn_all(Model& model, std::span<const OwnedEvent> events,
                                          bool publish = true) {
  Outbox outbox(publish);
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (i + Model::kLookAhead < events.size()) model.prefetch(events[i + Model::kLookAhead].view());
    if (!model.check(events[i].view())) model.learn(events[i].view(), outbox);
  }
  std::vector<std::string> records;
  records.reserve(outbox.size());
  for (std::size_t i = 0; i < outbox.size(); ++i) records.emplace_back(outbox[i].json);
  return records;
}

/// The answer to a query that must have one.
inline Json ask(const Kind& kind, const Model& model, std::string_view name,
                const Json& arguments = Json::object()) {
  const QuerySpec* query = kind.query(name);
  REQUIRE(query != nullptr);
  auto result = answer(*query, model, Request({}, arguments));
  REQUIRE_MESSAGE(result.has_value(), result.error().reason);
  return std::move(*result);
}

}  // namespace freshet::testing
