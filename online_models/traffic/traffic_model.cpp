#include "online_models/traffic/traffic_model.hpp"

#include <fmt/format.h>

#include "online_models/core/outbox.hpp"

namespace freshet::traffic {

TrafficModel::TrafficModel(Settings settings)
    : settings_(std::make_shared<const Settings>(std::move(settings))),
      gatherer_(settings_),
      forecasters_(settings_) {}

std::optional<Refusal> TrafficModel::check(const Event& event) const {
  if (settings_->aggregate != Aggregate::count) {
    if (std::isnan(event.value)) {
      return Refusal{"value",
                     "the event has no value; name it in input.fields.value, or to count events, set "
                     R"('aggregate' to "count" and a 'step')"};
    }
    if (std::abs(event.value) > kLargestValue) {
      return Refusal{"range",
                     fmt::format("the value {} is outside the range ±{}", event.value, kLargestValue)};
    }
  }
  const auto index = ids_.find(event.key);
  if (!index) return std::nullopt;
  if (counters_.is_too_late(*index, event.ts_ms)) return too_late(event.ts_ms);
  if (!gathers()) return check_sample(*index, event);
  return gatherer_.is_too_late(*index, event.ts_ms) ? std::optional(too_late(event.ts_ms)) : std::nullopt;
}

Refusal TrafficModel::too_late(std::int64_t ts_ms) {
  return {"late",
          fmt::format(
              "ts {} is too far behind its series to correct it; to teach history, use 'freshet backfill'",
              ts_ms)};
}

void TrafficModel::prefetch(const Event& event) const {
  // Fewer series than this stay in the cache anyway. A gathered event seldom needs its forecasters.
  constexpr Index kManySeries = 16;
  if (ids_.size() < kManySeries) return;
  const auto index = gathers() ? std::nullopt : ids_.find(event.key);
  if (index) {
    forecasters_.prefetch(*index);
  } else {
    ids_.prefetch(event.key);
  }
}

void TrafficModel::learn(const Event& event, Outbox& outbox) {
  ++events_;
  // All the hits of a slot are one visit, or a one-off name with many would pass for a regular.
  if (const auto known = gathers() ? ids_.find(event.key) : std::nullopt) {
    ids_.touch(*known, events_);
    if (gather(*known, event, outbox)) ids_.count_visit(*known);
  } else {
    const auto [index, added] = ids_.intern(event.key, events_);
    if (added) forecasters_.add(index, event.key);
    gathers() ? void(gather(index, event, outbox)) : take_sample(index, event, outbox);
  }
  evict(outbox);
}

bool TrafficModel::is_plausible(Index index, double increase) const {
  if (forecasters_.count(index) == 0) return false;
  const Point expected = Forecasters::Outlook(forecasters_, index).at(1);
  return increase >= 2 * expected.lower - expected.value && increase <= 2 * expected.upper - expected.value;
}

void TrafficModel::publish(JsonWriter& opened, Index index, const Observation& seen, Mark mark) const {
  Forecasters::Outlook outlook(forecasters_, index);
  write_record(opened, ids_.name(index), seen, mark, forecasters_.incident_of(index, seen), &outlook,
               mark == Mark::unlearned ? 0 : settings_->publish_steps);
}

void TrafficModel::advance(std::int64_t now_ms, Outbox& outbox) {
  constexpr int kSeriesPerCall = 256;
  for (int work = 0; work < kSeriesPerCall && due(now_ms); ++work) {
    if (!gathers()) {
      release_samples(waiting_.earliest(), now_ms, outbox);
      continue;
    }
    const Index index = gatherer_.take_due();
    correct_slots(index, outbox);
    if (gatherer_.closes_by_clock(index, now_ms)) close_next(index, outbox);
    gatherer_.schedule(index);
  }
  evict(outbox);
}

void TrafficModel::flush(Outbox& outbox) {
  for (Index index = 0; gathers() && index < ids_.end(); ++index) {
    flush_slots(index, outbox);
    evict(outbox);
  }
}

std::optional<Refusal> TrafficModel::apply(const Command& command) {
  if (command.collection == "patterns") return patterns_.apply(command);
  if (command.collection == "calendar") return forecasters_.calendar().apply(command, settings_->zone);
  if (command.collection == "series") {
    forget(command.id);
  } else if (const auto index = ids_.find(command.id)) {
    forecasters_.accept(*index);
  }
  return std::nullopt;
}

void TrafficModel::take_descriptions(const Model& other) {
  const auto& source = dynamic_cast<const TrafficModel&>(other);
  patterns_ = source.patterns_;
  forecasters_.calendar().assign(source.forecasters_.calendar(), settings_->zone);
}

void TrafficModel::forget(std::string_view key) {
  if (const auto index = ids_.find(key)) drop_series(*index);
}

std::vector<double> TrafficModel::latest(std::string_view key, std::size_t length) const {
  const auto index = ids_.find(key);
  if (!index) return {};
  const History history = forecasters_.history(*index);
  if (history.size() == 0) throw BadRequest(fmt::format("no slot of series '{}' has closed yet", key), 404);
  if (length > history.size() && length > settings_->history) {
    throw BadRequest(
        fmt::format("the window is {} values long, but the setting 'history' keeps {}: raise it, or "
                    "give a shorter 'length'",
                    length, settings_->history));
  }
  std::vector<double> values;
  for (std::size_t age = std::min(length, history.size()); age-- > 0;)
    values.push_back(history.ago(age).value);
  return values;
}

void TrafficModel::reset_report() {
  forecasters_.reset_report();
  evictions_ = cramped_values_ = 0;
}

void TrafficModel::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("traffic", 2, {.oldest = 1});
  if (version > 1) archive(waiting_, counters_, evictor_, cramped_values_);
  archive(ids_, cadences_, events_, evictions_, gatherer_, forecasters_, patterns_);
  for (Index index = 0; archive.loading() && index < ids_.end(); ++index) {
    const bool timed = gathers() ? gatherer_.holds(index) : index < cadences_.size();
    Archive::require(timed && forecasters_.is_consistent(index), "a series' tables disagree in size");
    if (version == 1 && ids_.live(index)) forecasters_.add(index, ids_.name(index));
  }
}

}  // namespace freshet::traffic
