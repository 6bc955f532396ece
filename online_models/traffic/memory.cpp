// How a TrafficModel keeps within its memory limit.

#include "online_models/traffic/traffic_model.hpp"

namespace freshet::traffic {

std::size_t TrafficModel::memory_bytes() const {
  const std::size_t series = ids_.size();
  return ids_.bytes() + (gathers() ? gatherer_.bytes(series) : series * sizeof(Cadence) + waiting_.bytes()) +
         counters_.bytes() + forecasters_.bytes(series) + patterns_.bytes() + evictor_.bytes();
}

/// Room is left for the series to grow, or the last to be seated would soon push out others.
bool TrafficModel::has_room_for_seat() const {
  constexpr std::size_t kHeadroomShare = 32;
  return memory_bytes() + forecasters_.bytes_to_grow() <= memory_limit() - memory_limit() / kHeadroomShare;
}

void TrafficModel::prepare(Index index, const SlotValue& next, std::uint64_t values, Outbox& outbox) {
  if (forecasters_.has_seat(index)) [[likely]] {
    if (forecasters_.wants_checkpoint(index, next) && has_room_for_seat())
      forecasters_.take_checkpoint(index);
    return;
  }
  // With lags that the user chose, a regression can start at once.
  const bool eager = settings_->method == Method::autoregression && !settings_->lags.empty();
  if ((values < kValuesForSeat && !eager) || !forecasters_.grid(index).step().known()) return;
  // Only those give way that were seen once or have stopped. Series that do not all fit would take turns
  // otherwise.
  while (!has_room_for_seat()) {
    const Index victim = evictor_.next(std::array{&ids_}, events_).value().index;
    if (victim == index || !(ids_.is_newcomer(victim) || has_stopped(victim, next.ts_ms))) {
      ++cramped_values_;
      return forecasters_.cramp(index);
    }
    evict_series(victim, outbox);
    ++evictions_;
  }
  forecasters_.take_seat(index);
}

bool TrafficModel::has_stopped(Index index, std::int64_t now_ms) const {
  const std::int64_t active_ms = gathers() ? gatherer_.active_ms(index) : cadences_.read(index).newest_ms();
  return now_ms - active_ms > late_ms(gathers() ? settings_->step : forecasters_.grid(index).step());
}

void TrafficModel::evict(Outbox& outbox) {
  evictions_ += evictor_.evict(*this, std::array{&ids_}, events_,
                               [&](const IdTable& /*table*/, Index index) { evict_series(index, outbox); });
}

void TrafficModel::evict_series(Index index, Outbox& outbox) {
  if (gathers()) {
    publish_before_eviction(index, outbox);
    gatherer_.note_dropped(gatherer_, index);
  }
  drop_series(index);
}

void TrafficModel::drop_series(Index index) {
  if (gathers()) {
    gatherer_.remove(index);
  } else {
    cadences_.clear(index);
    waiting_.remove(index);
  }
  counters_.remove(index);
  forecasters_.remove(index);
  ids_.erase(index);
}

}  // namespace freshet::traffic
