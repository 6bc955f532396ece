#include "online_models/traffic/counters.hpp"

#include <cmath>
#include <utility>

namespace freshet::traffic {

Counters::Increases Counters::add(Index index, std::int64_t ts_ms, double value, Step step,
                                  std::int64_t same_ms) {
  constexpr std::size_t kMostReadings = 8192;
  auto readings = readings_.write(index);
  std::size_t place = std::ranges::upper_bound(readings, ts_ms, {}, &Reading::ts_ms) - readings.begin();
  if (place > 0 && ts_ms - readings[place - 1].ts_ms < same_ms) {
    readings[--place].value = value;
  } else {
    readings = readings_.insert(index, place, {ts_ms, value, 0});
  }
  Increases increases{report(readings, place, step), std::nullopt};
  if (place + 1 < readings.size()) increases.next = report(readings, place + 1, step);

  // An eighth at a time, so that the rest is seldom moved.
  const std::size_t eighth = readings.size() / 8;
  if (readings.size() > kMostReadings || readings[eighth].ts_ms < ts_ms - late_ms(step))
    readings_.drop_first(index, eighth);
  return increases;
}

Counters::Increase Counters::report(std::span<Reading> readings, std::size_t place, Step step) {
  Reading& reading = readings[place];
  if (place == 0) return {reading.ts_ms, reading.reported, 0, true};
  const Reading& before = readings[place - 1];
  const bool reset = reading.value < before.value;
  double amount = std::max(reset ? reading.value : reading.value - before.value, 0.0);
  const auto gap_ms = static_cast<double>(reading.ts_ms - before.ts_ms);
  double steps = step.known() ? std::rint(gap_ms / static_cast<double>(step.ms)) : 1;
  // Where a slot has several readings, each gets its own share.
  if (const std::int64_t usual_ms = place > 1 ? before.ts_ms - readings[place - 2].ts_ms : step.ms;
      steps > 1 && 5 * usual_ms < 3 * step.ms)
    steps = std::rint(gap_ms / static_cast<double>(usual_ms));
  if (steps > 1) amount = amount == std::rint(amount) ? std::rint(amount / steps) : amount / steps;
  return {reading.ts_ms, amount, amount - std::exchange(reading.reported, amount), reset};
}

}  // namespace freshet::traffic
