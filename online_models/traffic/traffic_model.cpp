#include "online_models/traffic/traffic_model.hpp"

#include <fmt/format.h>

#include "online_models/core/eviction.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/traffic/record.hpp"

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
  if (!gathers()) return check_sample(*index, event.ts_ms);
  if (!gatherer_.is_late(*index, event.ts_ms)) return std::nullopt;
  return Refusal{"late", fmt::format("the slot of ts {} has closed; raise 'grace' ({} ms) to wait longer",
                                     event.ts_ms, settings_->grace_ms)};
}

/// The series must have had a sample.
std::int64_t TrafficModel::slot_of_sample(Index index, std::int64_t ts_ms) const {
  const Grid& grid = forecasters_.grid(index);
  const std::int64_t newest_slot = forecasters_.newest_slot(index);
  const std::int64_t newest_ms = cadences_.read(index).newest_ms();
  if (ts_ms == newest_ms) return newest_slot;
  if (!grid.step().known()) return newest_slot + (ts_ms > newest_ms ? 1 : -1);
  const std::int64_t slot = grid.nearest_slot(ts_ms, settings_->zone);
  return ts_ms > newest_ms ? std::max(slot, newest_slot) : std::min(slot, newest_slot);
}

std::optional<Refusal> TrafficModel::check_sample(Index index, std::int64_t ts_ms) const {
  const Cadence& cadence = cadences_.read(index);
  if (ts_ms >= cadence.newest_ms() && !cadence.crowded()) return std::nullopt;
  const std::int64_t ahead = slot_of_sample(index, ts_ms) - forecasters_.newest_slot(index);
  if (ahead < 0) {
    return Refusal{"late",
                   fmt::format("ts {} is before the series' newest sample, at {}; to gather events that "
                               "come out of order, set 'step', 'aggregate' and 'grace'",
                               ts_ms, cadence.newest_ms())};
  }
  if (ahead > 0 || !cadence.crowded()) return std::nullopt;
  return Refusal{"shared_slot",
                 "this series' events keep sharing slots; if their time or series was not found, set "
                 "input.fields.ts or input.fields.series; to gather raw hits, set 'step' and 'aggregate'"};
}

void TrafficModel::prefetch(const Event& event) const {
  // Fewer series than this stay in the cache anyway. A gathered event seldom needs its forecasters.
  constexpr Index kManySeries = 500;
  if (ids_.size() < kManySeries) return;
  const auto index = gathers() ? std::nullopt : ids_.find(event.key);
  if (index) {
    forecasters_.prefetch(*index);
  } else {
    ids_.prefetch(event.key);
  }
}

void TrafficModel::learn(const Event& event, Outbox& outbox) {
  const auto [index, added] = ids_.intern(event.key, ++events_);
  if (added) forecasters_.add(index);
  if (gathers()) {
    gatherer_.add(index, event);
    while (const auto closed = gatherer_.close_next(index, event.ts_ms)) learn_closed(index, *closed, outbox);
    gatherer_.schedule(index);
  } else {
    learn_sample(index, event, outbox);
  }
  evict();
}

void TrafficModel::learn_sample(Index index, const Event& event, Outbox& outbox) {
  const Zone& zone = settings_->zone;
  cadences_.reach(index);
  Cadence& cadence = cadences_.write(index);
  const bool first = forecasters_.count(index) == 0;
  if (first && settings_->step.known()) {
    forecasters_.regrid(index, Cadence::first_grid(event.ts_ms, settings_->step, zone));
  }
  const Grid& grid = forecasters_.grid(index);
  const Step step = grid.step();
  std::int64_t slot = !first         ? slot_of_sample(index, event.ts_ms)
                      : step.known() ? grid.nearest_slot(event.ts_ms, zone)
                                     : 1;
  const std::int64_t ahead = first ? 1 : slot - forecasters_.newest_slot(index);

  const std::int64_t offset_ms = step.known() ? event.ts_ms - grid.start_ms(slot, zone) : 0;

  if (const std::int64_t shift_ms = cadence.note(event.ts_ms, ahead, offset_ms, step)) {
    forecasters_.shift_grid(index, shift_ms);
  }
  const auto new_grid = settings_->step.known() ? std::nullopt : cadence.review(step, zone);
  // What looked like a correction may be a slot of its own on the new grid.
  if (new_grid && ahead == 0 &&
      2 * (event.ts_ms - forecasters_.history(index).ago(0).ts_ms) >= new_grid->step().ms)
    ++slot;
  const Observation seen = forecasters_.learn(index, slot, event.ts_ms, event.value);
  if (new_grid) forecasters_.regrid(index, *new_grid);

  if (!outbox.wanted()) return;
  Forecasters::Outlook outlook(forecasters_, index);
  write_record(outbox.open(event.key, event.ts_ms), event.key, seen, outlook, settings_->publish_steps);
}

void TrafficModel::learn_closed(Index index, Gatherer::Closed closed, Outbox& outbox) {
  if (forecasters_.count(index) == 0) forecasters_.regrid(index, gatherer_.grid());
  const std::int64_t ts_ms = gatherer_.grid().start_ms(closed.slot, settings_->zone);
  const Observation& seen = forecasters_.learn(index, closed.slot, ts_ms, closed.value);
  if (!outbox.wanted()) return;
  const std::string_view name = ids_.name(index);
  Forecasters::Outlook outlook(forecasters_, index);
  write_record(outbox.open_slot(name, ts_ms), name, seen, outlook, settings_->publish_steps);
}

void TrafficModel::advance(std::int64_t now_ms, Outbox& outbox) {
  constexpr int kSlotsPerCall = 256;
  for (int work = 0; work < kSlotsPerCall && gatherer_.due(now_ms); ++work) {
    const Index index = gatherer_.take_due();
    if (const auto closed = gatherer_.close_next_by_clock(index, now_ms))
      learn_closed(index, *closed, outbox);
    gatherer_.schedule(index);
  }
  evict();
}

void TrafficModel::flush(Outbox& outbox) {
  if (!gathers()) return;
  for (Index index = 0; index < ids_.end(); ++index) {
    while (const auto closed = gatherer_.close_next_at_end(index)) {
      if (!publish_if_cut_short(index, *closed, outbox)) learn_closed(index, *closed, outbox);
    }
    evict();
  }
}

/// A total that is low only because the input stopped would raise an alarm, and drag the forecast down.
bool TrafficModel::publish_if_cut_short(Index index, Gatherer::Closed closed, Outbox& outbox) const {
  constexpr std::uint64_t kValuesForInterval = 10;
  if (!closed.ends_early || forecasters_.count(index) < kValuesForInterval) return false;
  Forecasters::Outlook outlook(forecasters_, index);
  const Observation seen{outlook.ts_ms(1), 0, closed.value, outlook.at(1)};
  if (closed.slot != forecasters_.newest_slot(index) + 1 || seen.value >= seen.expected.lower) return false;
  const std::string_view name = ids_.name(index);
  if (outbox.wanted()) write_record(outbox.open_slot(name, seen.ts_ms), name, seen, outlook, 0);
  return true;
}

std::optional<Refusal> TrafficModel::apply(const Command& command) {
  if (command.collection != "series") return patterns_.apply(command);
  forget(command.id);
  return std::nullopt;
}

void TrafficModel::take_descriptions(const Model& other) {
  patterns_ = dynamic_cast<const TrafficModel&>(other).patterns_;
  evict();
}

void TrafficModel::forget(std::string_view key) {
  if (const auto index = ids_.find(key)) drop_series(*index);
}

void TrafficModel::drop_series(Index index) {
  if (gathers()) {
    gatherer_.remove(index);
  } else {
    cadences_.clear(index);
  }
  forecasters_.remove(index);
  ids_.erase(index);
}

void TrafficModel::evict() {
  evictions_ += evict_least_recent(*this, std::array{&ids_},
                                   [&](const IdTable& /*table*/, Index index) { drop_series(index); });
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

Report TrafficModel::report() const {
  Report report;
  forecasters_.describe(report);
  report.sizes = {{"series", ids_.size()}};
  report.counters["evictions"] = evictions_;
  for (const std::string& name : settings_->gauge_series) {
    if (const auto index = ids_.find(name)) add_gauges(*index, report);
  }
  std::size_t wanted = settings_->gauge_series.empty() ? std::min(settings_->gauge_limit, ids_.size()) : 0;
  for (Index index = 0; wanted > 0; ++index) {
    if (!ids_.live(index)) continue;
    add_gauges(index, report);
    --wanted;
  }
  return report;
}

void TrafficModel::add_gauges(Index index, Report& report) const {
  if (forecasters_.count(index) == 0) return;
  const auto add = [&](const char* name, const char* help, double value) {
    report.gauges.push_back({name, help, std::string(ids_.name(index)), value});
  };
  const Point next = Forecasters::Outlook(forecasters_, index).at(1);
  const Observation& seen = forecasters_.history(index).ago(0);
  add("traffic_next", "The forecast for the series' next slot.", next.value);
  if (!std::isnan(seen.expected.value)) {
    add("traffic_forecast", "What was forecast for the series' newest value.", seen.expected.value);
    add("traffic_lower", "The lower end of that forecast's interval.", seen.expected.lower);
    add("traffic_upper", "The upper end of that forecast's interval.", seen.expected.upper);
  }
  add("traffic_actual", "The series' newest value.", seen.value);
  add("traffic_anomaly", "1 if the newest value was an anomaly.", seen.anomaly);
}

void TrafficModel::reset_report() {
  forecasters_.reset_report();
  evictions_ = 0;
}

std::size_t TrafficModel::memory_bytes() const {
  const std::size_t series = ids_.size();
  return ids_.bytes() + (gathers() ? gatherer_.bytes(series) : series * sizeof(Cadence)) +
         forecasters_.bytes(series) + patterns_.bytes();
}

void TrafficModel::transfer(Archive& archive) {
  archive.section("traffic", 1);
  archive(ids_, cadences_, events_, evictions_, gatherer_, forecasters_, patterns_);
  for (Index index = 0; archive.loading() && index < ids_.end(); ++index) {
    const bool timed = gathers() ? gatherer_.holds(index) : index < cadences_.size();
    Archive::require(timed && forecasters_.is_consistent(index), "a series' tables disagree in size");
  }
}

}  // namespace freshet::traffic
