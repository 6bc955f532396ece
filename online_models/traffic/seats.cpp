#include "online_models/traffic/seats.hpp"

namespace freshet::traffic {

Index Seats::take() {
  if (free_.size() == 0) {
    calibrations.reach(end_);
    error_shapes.reach(end_);
    return end_++;
  }
  const Index seat = free_.read(free_.size() - 1);
  free_.resize(free_.size() - 1);
  return seat;
}

void Seats::restart(Index seat, const Settings& settings, Step step, Scale scale) {
  const Seasons seasons = seasons_for(step, settings.seasons);
  const std::int64_t season =
      seasons.shorter > 0 && seasons.shorter <= kLongestNearHorizon ? std::llround(seasons.shorter) : 1;
  const std::int64_t longest_lag = regresses_ ? autoregressions.restart(seat, settings, seasons) : 0;
  slot_values.restart(seat, static_cast<std::size_t>(std::max(season, longest_lag) + 1), season);
  if (is_automatic_) automatic.restart(seat, seasons, step, scale);
  calibrations.clear(seat);
  error_shapes.clear(seat);
  baselines.restart(seat, settings, step, scale);
  detectors.restart(seat);
}

void Seats::copy(Index from, Index to) {
  calibrations.copy(from, to);
  error_shapes.copy(from, to);
  baselines.copy(from, to);
  detectors.copy(from, to);
  slot_values.copy(from, to);
  if (regresses_) autoregressions.copy(from, to);
  if (is_automatic_) automatic.copy(from, to);
}

void Seats::release(Index seat) {
  calibrations.clear(seat);
  error_shapes.clear(seat);
  baselines.clear(seat);
  detectors.clear(seat);
  slot_values.clear(seat);
  if (regresses_) autoregressions.clear(seat);
  if (is_automatic_) automatic.clear(seat);
  free_.resize(free_.size() + 1);
  free_.write(free_.size() - 1) = seat;
}

std::size_t Seats::bytes() const {
  return taken() * (sizeof(Calibration) + sizeof(ErrorShape)) + baselines.bytes(taken()) +
         detectors.bytes(taken()) + slot_values.bytes(taken()) +
         (regresses_ ? autoregressions.bytes(taken()) : 0) + (is_automatic_ ? automatic.bytes(taken()) : 0);
}

bool Seats::is_consistent(Index seat) const {
  return seat < std::min(calibrations.size(), error_shapes.size()) && baselines.is_consistent(seat) &&
         detectors.is_consistent(seat) && slot_values.is_consistent(seat) &&
         (!regresses_ || autoregressions.is_consistent(seat)) &&
         (!is_automatic_ || automatic.is_consistent(seat));
}

}  // namespace freshet::traffic
