// How Forecasters learn a change to a slot that is not the newest.

#include "online_models/traffic/forecasters.hpp"
#include "online_models/traffic/time/lateness.hpp"

namespace freshet::traffic {

bool Forecasters::may_be_corrected(Index index, const SlotValue& next) const {
  // A count that is forecast this high is zero by chance once in 150 times.
  constexpr double kSeldomZero = 5;
  const Series& series = series_.read(index);
  if (series.leaps_to(next.slot) ||
      seatings_.read(index).corrected_slot + kWaryWindows * late_slots(series.grid.step()) > next.slot)
    return true;
  if (settings_->aggregate == Aggregate::none || next.value >= series.next.lower) return false;
  const Point& expected = series.next;
  return expected.lower - next.value > expected.value - expected.lower ||
         (next.value == 0 && expected.value >= kSeldomZero);
}

bool Forecasters::wants_checkpoint(Index index, const SlotValue& next) {
  const Seating seating = seatings_.read(index);
  if (seating.seat == 0 || next.slot <= newest_slot(index)) return false;
  if (seating.spare != 0) {
    const Series& saved = checkpoints_.read(seating.spare - 1);
    if (!series_.read(index).leaps_to(next.slot) && next.slot - saved.slot <= late_slots(saved.grid.step()) &&
        count(index) - saved.count + 2 < history_capacity(index) &&
        (count(index) > saved.count + 1 || series_.read(index).expected_ahead <= kLongLeap))
      return false;
    drop_checkpoint(index);
  }
  return may_be_corrected(index, next);
}

void Forecasters::take_checkpoint(Index index) {
  const Index spare = seats_.take();
  seats_.copy(seat_of(index).value(), spare);
  checkpoints_.reach(spare);
  checkpoints_.write(spare) = series_.read(index);
  seatings_.write(index).spare = spare + 1;
}

void Forecasters::drop_checkpoint(Index index) {
  if (seatings_.read(index).spare == 0) return;
  const Index spare = std::exchange(seatings_.write(index).spare, 0) - 1;
  checkpoints_.clear(spare);
  seats_.release(spare);
}

const Forecasters::Series* Forecasters::checkpoint(Index index) const {
  const Index spare = seatings_.read(index).spare;
  if (spare == 0) return nullptr;
  const Series& saved = checkpoints_.read(spare - 1);
  return count(index) - saved.count < histories_.size(index) ? &saved : nullptr;
}

/// Without a seat, nothing older than the history is remembered for long.
bool Forecasters::can_restart(Index index) const {
  const std::size_t kept = histories_.size(index);
  return kept <= kMostValuesLearnedAgain && (count(index) == kept || !seat_of(index));
}

std::vector<SlotValue> Forecasters::rewind(Index index, bool to_checkpoint) {
  Series& series = series_.write(index);
  const auto ring = History::straighten(histories_, index, series.oldest);
  const std::size_t kept = to_checkpoint ? ring.size() - (series.count - checkpoint(index)->count) : 0;
  std::vector<SlotValue> undone(ring.size() - kept);
  std::int64_t slot = series.slot + 1;
  for (std::size_t place = ring.size(); place-- > kept;) {
    const Observation& seen = ring[place];
    const bool newest = place + 1 == ring.size();
    slot = newest ? series.slot : std::min(slot - 1, series.grid.nearest_slot(seen.ts_ms, settings_->zone));
    undone[place - kept] = {slot, seen.ts_ms, seen.value};
    anomalies_ -= std::min<std::uint64_t>(anomalies_, seen.anomaly);
  }
  histories_.resize(index, kept);

  const Grid grid = series.grid;
  series = to_checkpoint ? checkpoints_.read(seatings_.read(index).spare - 1) : Series{};
  series.oldest = 0;
  series.grid = grid;
  if (const auto seat = seat_of(index)) seats_.detectors.clear(*seat);
  seatings_.write(index).ending = Ending::none;
  to_checkpoint ? seats_.copy(seatings_.read(index).spare - 1, seat_of(index).value()) : regrid(index, grid);
  return undone;
}

std::vector<Observation> Forecasters::amend(Index index, std::span<const SlotValue> changes) {
  std::vector<Observation> amended;
  const std::int64_t newest = count(index) > 0 ? newest_slot(index) : 0;
  const auto goes_back_before = [&](std::int64_t slot) {
    return !changes.empty() && changes.front().slot < slot;
  };
  const Series* saved = checkpoint(index);
  const std::int64_t reach = saved != nullptr ? saved->slot : newest;
  const bool restarts = goes_back_before(reach) && can_restart(index);
  for (; !restarts && goes_back_before(reach); changes = changes.subspan(1))
    amended.push_back(patch(index, changes.front()));
  const std::uint64_t forgotten = restarts ? count(index) - histories_.size(index) : 0;
  const std::vector<SlotValue> undone =
      goes_back_before(newest) ? rewind(index, !restarts) : std::vector<SlotValue>{};

  auto next = undone.begin();
  const auto learn_again_before = [&](std::int64_t slot) {
    for (; next != undone.end() && next->slot < slot; ++next) learn(index, *next, Scoring::off);
  };
  for (SlotValue change : changes) {
    learn_again_before(change.slot);
    if (next != undone.end() && next->slot == change.slot) change.ts_ms = next++->ts_ms;
    amended.push_back(learn(index, change, change.slot > newest ? Scoring::on : Scoring::off));
  }
  learn_again_before(std::numeric_limits<std::int64_t>::max());
  series_.write(index).count += forgotten;
  seatings_.write(index).corrected_slot = newest_slot(index);
  recall_averages(index);
  return amended;
}

/// For a slot that is out of reach of a rewind: only what is a plain function of recent values can follow.
Observation Forecasters::patch(Index index, const SlotValue& change) {
  Series& series = series_.write(index);
  const Seating seating = seatings_.read(index);
  for (const Index seat : {seating.seat, seating.spare}) {
    if (seat != 0)
      seats_.slot_values.amend(seat - 1, series.grid.position(change.slot, settings_->zone).wall_slot,
                               change.value);
  }
  const auto ring = History::straighten(histories_, index, series.oldest);
  const auto slot_of = [&](const Observation& seen) {
    return series.grid.nearest_slot(seen.ts_ms, settings_->zone);
  };
  const auto place = std::ranges::lower_bound(ring.first(ring.size() - 1), change.slot, {}, slot_of);
  if (slot_of(*place) == change.slot) {
    // It stays an anomaly unless it has come half of the way back.
    if (place->anomaly != 0 && (change.value - place->normal) / (place->value - place->normal) < 0.5) {
      place->anomaly = 0;
      anomalies_ -= std::min<std::uint64_t>(anomalies_, 1);
    }
    place->value = change.value;
    return *place;
  }
  const Observation seen = Observation::of(change.ts_ms, change.value);
  if (place == ring.begin() && ring.size() >= history_capacity(index)) return seen;
  histories_.insert(index, place - ring.begin(), seen);
  ++series.count;
  if (seating.spare != 0) ++checkpoints_.write(seating.spare - 1).count;
  return seen;
}

void Forecasters::recall_averages(Index index) {
  Series& series = series_.write(index);
  const auto ring = History::straighten(histories_, index, series.oldest);
  const auto recall = [&](Recent& recent, std::span<const Observation> values) {
    if (values.empty()) return;
    recent.window.redo({values, 0}, settings_->window);
    recent.decay.redo(values.last(std::min(values.size(), kMostValuesLearnedAgain)), settings_->alpha,
                      series.count == ring.size() && ring.size() <= kMostValuesLearnedAgain);
  };
  recall(series.before_newest, ring.first(ring.size() - 1));
  recall(series.now, ring);
  forecast_next(index, series);
}

bool Forecasters::has_leapt_over(Index index, std::int64_t slot) const {
  const Series& series = series_.read(index);
  if (series.expected_ahead <= kLongLeap || slot >= series.slot ||
      slot <= series.slot - series.expected_ahead)
    return false;
  return checkpoint(index) != nullptr || can_restart(index);
}

SlotValue Forecasters::retract(Index index) {
  const std::vector<SlotValue> undone = rewind(index, checkpoint(index) != nullptr);
  for (const SlotValue& value : std::span(undone).first(undone.size() - 1)) learn(index, value, Scoring::off);
  return undone.back();
}

}  // namespace freshet::traffic
