// How a TrafficModel takes events that are samples of regular series.

#include <fmt/format.h>

#include "online_models/core/outbox.hpp"
#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {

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

std::optional<Refusal> TrafficModel::check_sample(Index index, const Event& event) const {
  if (event.ts_ms > event.now_ms && waiting_.of(index).size() >= WaitingSamples::kMostPerSeries) {
    return Refusal{
        "future",
        fmt::format("{} of this series' samples already wait for their time; check its sender's clock",
                    WaitingSamples::kMostPerSeries)};
  }
  const Cadence& cadence = cadences_.read(index);
  if (forecasters_.count(index) == 0 || (event.ts_ms >= cadence.newest_ms() && !cadence.crowded()))
    return std::nullopt;
  const std::int64_t slot = slot_of_sample(index, event.ts_ms);
  if (slot > forecasters_.newest_slot(index)) return std::nullopt;
  if (cadence.crowded()) {
    return Refusal{"shared_slot",
                   "this series' events keep sharing slots; if their time or series was not found, set "
                   "input.fields.ts or input.fields.series; to gather raw hits, set 'step' and 'aggregate'"};
  }
  if (cadence.newest_ms() - event.ts_ms <= late_ms(forecasters_.grid(index).step()) ||
      forecasters_.has_leapt_over(index, slot))
    return std::nullopt;
  return too_late(event.ts_ms);
}

void TrafficModel::take_sample(Index index, const Event& event, Outbox& outbox) {
  cadences_.reach(index);
  if (!settings_->counter) return take_value(index, event, outbox);

  const Step step = settings_->step.known() ? settings_->step : forecasters_.grid(index).step();
  const auto [own, next] =
      counters_.add(index, event.ts_ms, event.value, step, std::max<std::int64_t>(step.ms / 2, 1));
  const auto is_known = [&](const Counters::Increase& increase) {
    return !increase.doubtful || is_plausible(index, increase.amount);
  };
  if (is_known(own)) take_value(index, {event.key, "", own.amount, own.ts_ms, event.now_ms}, outbox);
  if (next && next->change != 0 && is_known(*next) && next->ts_ms <= cadences_.read(index).newest_ms()) {
    const Observation seen = place_sample(index, next->ts_ms, next->amount, outbox).seen;
    if (outbox.wanted())
      publish(outbox.open_slot(event.key, seen.ts_ms, std::to_string(events_)), index, seen,
              Mark::correction);
  }
}

void TrafficModel::take_value(Index index, const Event& event, Outbox& outbox) {
  if (must_wait(index, event)) [[unlikely]] {
    waiting_.add(index, {event.ts_ms, event.value, forecasters_.count(index)});
    if (!outbox.wanted()) return;
    Observation seen = Observation::of(event.ts_ms, event.value);
    if (forecasters_.count(index) > 0 && forecasters_.grid(index).step().known()) {
      const std::int64_t ahead = slot_of_sample(index, event.ts_ms) - forecasters_.newest_slot(index);
      seen.expected = Forecasters::Outlook(forecasters_, index).at(ahead);
    }
    return publish(outbox.open(event.key, event.ts_ms), index, seen, Mark::unlearned);
  }
  release_samples(index, event.ts_ms, outbox);
  const Placed placed = place_sample(index, event.ts_ms, event.value, outbox);
  if (outbox.wanted())
    publish(outbox.open(event.key, event.ts_ms), index, placed.seen,
            placed.corrects ? Mark::correction : Mark::none);
}

/// A sender whose clock is always ahead is believed, since there is nobody for it to lock out.
bool TrafficModel::must_wait(Index index, const Event& event) const {
  constexpr std::ptrdiff_t kMostInARow = 2;
  if (event.ts_ms <= event.now_ms + kClockToleranceMs) [[likely]]
    return false;
  const std::uint64_t values = forecasters_.count(index);
  if (values > 0 && (event.ts_ms <= cadences_.read(index).newest_ms() ||
                     (forecasters_.grid(index).step().known() &&
                      slot_of_sample(index, event.ts_ms) <= forecasters_.newest_slot(index) + 1)))
    return false;
  return std::ranges::count(waiting_.of(index), values, &WaitingSamples::Sample::values_before) < kMostInARow;
}

/// Their records were published when they came. One whose slot has been given a value since is outdated.
void TrafficModel::release_samples(Index index, std::int64_t through_ms, Outbox& outbox) {
  while (const auto sample = waiting_.take(index, through_ms)) {
    if (forecasters_.count(index) == 0 ||
        slot_of_sample(index, sample->ts_ms) > forecasters_.newest_slot(index))
      learn_sample(index, sample->ts_ms, sample->value, Scoring::on, outbox);
  }
}

TrafficModel::Placed TrafficModel::place_sample(Index index, std::int64_t ts_ms, double value,
                                                Outbox& outbox) {
  if (forecasters_.count(index) == 0 || ts_ms >= cadences_.read(index).newest_ms()) [[likely]]
    return learn_sample(index, ts_ms, value, Scoring::on, outbox);
  if (forecasters_.count(index) < kValuesForSeat) return {learn_all_again(index, ts_ms, value, outbox), true};

  const std::int64_t slot = slot_of_sample(index, ts_ms);
  if (forecasters_.has_leapt_over(index, slot)) {
    // The newest sample was ahead of its time, as a backlog shows only now.
    const SlotValue stray = forecasters_.retract(index);
    cadences_.write(index).retract(forecasters_.history(index).ago(0).ts_ms);
    waiting_.add(index, {stray.ts_ms, stray.value, 0});
  } else if (slot < forecasters_.newest_slot(index)) {
    return {forecasters_.amend(index, {{{slot, ts_ms, value}}}).front(), true};
  }
  return learn_sample(index, ts_ms, value, Scoring::on, outbox);
}

/// A young series' step may have been a wrong guess, which the late sample shows.
Observation TrafficModel::learn_all_again(Index index, std::int64_t ts_ms, double value, Outbox& outbox) {
  const History history = forecasters_.history(index);
  std::vector<Observation> samples;
  for (std::size_t age = history.size(); age-- > 0;) samples.push_back(history.ago(age));
  forecasters_.remove(index);
  forecasters_.add(index, ids_.name(index));
  cadences_.clear(index);
  std::optional<Observation> late;
  for (const Observation& sample : samples) {
    if (!late && sample.ts_ms > ts_ms) late = learn_sample(index, ts_ms, value, Scoring::off, outbox).seen;
    // The late one has the last word on its slot.
    if (!late || slot_of_sample(index, sample.ts_ms) > forecasters_.newest_slot(index))
      learn_sample(index, sample.ts_ms, sample.value, Scoring::off, outbox);
  }
  return late ? *late : learn_sample(index, ts_ms, value, Scoring::off, outbox).seen;
}

/// For a sample of the newest slot or a later one.
TrafficModel::Placed TrafficModel::learn_sample(Index index, std::int64_t ts_ms, double value,
                                                Scoring scoring, Outbox& outbox) {
  const Zone& zone = settings_->zone;
  Cadence& cadence = cadences_.write(index);
  const bool first = forecasters_.count(index) == 0;
  if (first && settings_->step.known())
    forecasters_.regrid(index, Cadence::first_grid(ts_ms, settings_->step, zone));
  const Grid& grid = forecasters_.grid(index);
  const Step step = grid.step();
  std::int64_t slot = !first         ? slot_of_sample(index, ts_ms)
                      : step.known() ? grid.nearest_slot(ts_ms, zone)
                                     : 1;
  const std::int64_t ahead = first ? 1 : slot - forecasters_.newest_slot(index);
  const std::int64_t offset_ms = step.known() ? ts_ms - grid.start_ms(slot, zone) : 0;

  if (const std::int64_t shift_ms = cadence.note(ts_ms, ahead, offset_ms, step))
    forecasters_.shift_grid(index, shift_ms);
  const auto new_grid = settings_->step.known() ? std::nullopt : cadence.review(step, zone);
  // What looked like a correction may be a slot of its own on the new grid.
  if (new_grid && ahead == 0 && 2 * (ts_ms - forecasters_.history(index).ago(0).ts_ms) >= new_grid->step().ms)
    ++slot;
  const bool corrects = !first && slot == forecasters_.newest_slot(index);
  prepare(index, {slot, ts_ms, value}, forecasters_.count(index) + (corrects ? 0 : 1), outbox);
  const Observation seen = forecasters_.learn(index, {slot, ts_ms, value}, scoring);
  if (new_grid) forecasters_.regrid(index, *new_grid);
  return {seen, corrects};
}

}  // namespace freshet::traffic
