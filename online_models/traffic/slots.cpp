// How a TrafficModel takes events that it gathers into slots.

#include <fmt/format.h>

#include "online_models/core/outbox.hpp"
#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {

bool TrafficModel::gather(Index index, const Event& event, Outbox& outbox) {
  const Gatherer::Added added =
      settings_->counter ? gather_increases(index, event) : gatherer_.add(index, event);
  while (gatherer_.closes(index, added.watermark_ms)) close_next(index, outbox);
  gatherer_.schedule(index);
  return added.first_of_slot;
}

Gatherer::Added TrafficModel::gather_increases(Index index, const Event& event) {
  const auto add = [&](const Counters::Increase& increase) {
    return gatherer_.add(index, {event.key, "", increase.change, increase.ts_ms, event.now_ms},
                         increase.doubtful);
  };
  const auto [own, next] = counters_.add(index, event.ts_ms, event.value, settings_->step, 1);
  if (next && next->change != 0) add(*next);
  return add(own);
}

void TrafficModel::close_next(Index index, Outbox& outbox) {
  correct_slots(index, outbox);
  learn_closed(index, gatherer_.close_next(index), outbox);
}

void TrafficModel::learn_closed(Index index, const Gatherer::Slot& closed, Outbox& outbox) {
  if (closed.doubtful && !is_plausible(index, closed.value)) return;
  if (forecasters_.count(index) == 0) forecasters_.regrid(index, gatherer_.grid());
  const SlotValue next{closed.slot, gatherer_.start_ms(closed.slot), closed.value};
  prepare(index, next, gatherer_.filled_slots(index), outbox);
  const Observation& seen = forecasters_.learn(index, next, Scoring::on);
  // A sparse series may still be missed at its own hour.
  const bool news = !closed.usual || seen.anomaly != 0 || seen.in_incident != 0 ||
                    (forecasters_.has_seat(index) && seen.expected.lower > 0);
  const Mark mark = closed.partial ? Mark::evicted : Mark::none;
  if (news && outbox.wanted()) publish(open_record(index, closed, mark, outbox), index, seen, mark);
}

void TrafficModel::correct_slots(Index index, Outbox& outbox) {
  std::vector<Gatherer::Slot> slots = gatherer_.take_corrections(index);
  std::erase_if(
      slots, [&](const Gatherer::Slot& slot) { return slot.doubtful && !is_plausible(index, slot.value); });
  if (slots.empty()) return;
  std::vector<SlotValue> changes;
  changes.reserve(slots.size());
  for (const Gatherer::Slot& slot : slots)
    changes.push_back({slot.slot, gatherer_.start_ms(slot.slot), slot.value});
  if (forecasters_.count(index) == 0) forecasters_.regrid(index, gatherer_.grid());
  const std::vector<Observation> amended = forecasters_.amend(index, changes);
  for (std::size_t i = 0; outbox.wanted() && i < slots.size(); ++i) {
    publish(open_record(index, slots[i], Mark::correction, outbox), index, amended[i], Mark::correction);
  }
}

void TrafficModel::flush_slots(Index index, Outbox& outbox) {
  constexpr std::uint64_t kValuesForInterval = 10;
  correct_slots(index, outbox);
  while (gatherer_.has_open_events(index)) {
    const Gatherer::Slot closed = gatherer_.close_next_at_end(index);
    Observation seen = Observation::of(gatherer_.start_ms(closed.slot), closed.value);
    const bool follows =
        forecasters_.count(index) >= kValuesForInterval && closed.slot == forecasters_.newest_slot(index) + 1;
    if (follows) seen.expected = Forecasters::Outlook(forecasters_, index).at(1);
    // A total that is low only because the input stopped would raise an alarm, and drag the forecast down.
    const bool cut_short = closed.ends_early && follows && seen.value < seen.expected.lower;
    if (!cut_short && !closed.ahead) {
      learn_closed(index, closed, outbox);
    } else if (outbox.wanted()) {
      publish(open_record(index, closed, Mark::none, outbox), index, seen, Mark::unlearned);
    }
  }
}

JsonWriter& TrafficModel::open_record(Index index, const Gatherer::Slot& slot, Mark mark,
                                      Outbox& outbox) const {
  std::string suffix = mark == Mark::correction ? std::to_string(slot.events) : "";
  if (mark == Mark::evicted || slot.partial) suffix = fmt::format("evicted.{}.{}", events_, slot.events);
  return outbox.open_slot(ids_.name(index), gatherer_.start_ms(slot.slot), suffix);
}

void TrafficModel::publish_before_eviction(Index index, Outbox& outbox) {
  const auto publish_all = [&](const std::vector<Gatherer::Slot>& slots, Mark mark) {
    for (const Gatherer::Slot& slot : slots) {
      if (slot.doubtful || !outbox.wanted()) continue;
      const Observation seen = Observation::of(gatherer_.start_ms(slot.slot), slot.value);
      write_record(open_record(index, slot, mark, outbox), ids_.name(index), seen, mark);
    }
  };
  publish_all(gatherer_.take_corrections(index), Mark::correction);
  publish_all(gatherer_.open_slots(index), Mark::evicted);
}

const TrafficModel* TrafficModel::on_same_grid(const Model& model) const {
  const auto* other = dynamic_cast<const TrafficModel*>(&model);
  const bool same = other != nullptr && other->gathers() && other->settings_->step == settings_->step &&
                    other->settings_->aggregate == settings_->aggregate;
  return same ? other : nullptr;
}

void TrafficModel::pass_over(const Event& event) {
  if (const auto index = gathers() ? ids_.find(event.key) : std::nullopt)
    gatherer_.pass_over(*index, std::min(event.ts_ms, event.now_ms));
}

void TrafficModel::resume_after(const Model& present) {
  const auto& source = dynamic_cast<const TrafficModel&>(present);
  events_ = std::max(events_, source.events_);
  for (Index index = 0; gathers() && index < ids_.end(); ++index) {
    if (!ids_.live(index)) continue;
    const auto theirs = source.ids_.find(ids_.name(index));
    theirs ? gatherer_.take_over(index, source.gatherer_, *theirs) : gatherer_.abandon(index);
  }
  for (Index theirs = 0; gathers() && theirs < source.ids_.end(); ++theirs) {
    if (source.ids_.live(theirs) && !ids_.find(source.ids_.name(theirs)))
      gatherer_.note_dropped(source.gatherer_, theirs);
  }
}

void TrafficModel::catch_up_with(const Model& present, std::int64_t now_ms) {
  const TrafficModel* source = on_same_grid(present);
  if (source != nullptr) events_ = std::max(events_, source->events_);
  Outbox unwanted(false);
  for (Index index = 0; gathers() && index < ids_.end(); ++index) {
    if (!ids_.live(index)) continue;
    correct_slots(index, unwanted);
    if (const auto theirs = source != nullptr ? source->ids_.find(ids_.name(index)) : std::nullopt) {
      while (gatherer_.is_behind(index, source->gatherer_, *theirs)) close_next(index, unwanted);
      gatherer_.take_duties(index, source->gatherer_, *theirs);
    } else {
      while (gatherer_.has_open_events(index) && gatherer_.closes(index, now_ms)) close_next(index, unwanted);
      gatherer_.schedule(index);
    }
  }
  // This model may have evicted what the other has yet to publish.
  for (Index theirs = 0; gathers() && source != nullptr && theirs < source->ids_.end(); ++theirs) {
    if (!source->ids_.live(theirs) || ids_.find(source->ids_.name(theirs))) continue;
    gatherer_.note_dropped(source->gatherer_, theirs);
    if (!source->gatherer_.has_open_events(theirs)) continue;
    const Index index = ids_.intern(source->ids_.name(theirs), events_).index;
    forecasters_.add(index, ids_.name(index));
    gatherer_.take_over(index, source->gatherer_, theirs);
  }
}

}  // namespace freshet::traffic
