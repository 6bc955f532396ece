#include "online_models/traffic/time/cadence.hpp"

#include <algorithm>
#include <utility>

namespace freshet::traffic {
namespace {

/// Until it has had this many timestamps, a series takes whichever step fits best.
constexpr std::uint64_t kTimesToSettle = kGapsForInference + 1;
constexpr std::int32_t kMostSkipsToCoarsen = 256;

}  // namespace

Grid Cadence::first_grid(std::int64_t ts_ms, Step step, const Zone& zone) {
  // Samples that jitter about round times are meant for those times.
  const Grid round = Grid::aligned(step, zone);
  const std::int64_t round_ms = round.start_ms(round.nearest_slot(ts_ms, zone), zone);
  return Grid::through(std::abs(ts_ms - round_ms) < step.ms / 4 ? round_ms : ts_ms, step, zone);
}

std::int64_t Cadence::note(std::int64_t ts_ms, std::int64_t ahead, std::int64_t offset_ms, Step step) {
  const bool later = times_ == 0 || ts_ms > newest_ms_;
  if (later) {
    if (times_ > 0) gaps_ms_[(times_ - 1) % kGapsForInference] = ts_ms - newest_ms_;
    ++times_;
    newest_ms_ = ts_ms;
    skips_in_a_row_ = ahead > 1 ? std::min(skips_in_a_row_ + 1, kMostSkipsToCoarsen) : 0;
  }
  const bool misfit = ahead == 0 || std::abs(offset_ms) > step.ms / 4 || keeps_skipping();
  in_doubt_ = later && times_ > 1 && (misfit || times_ <= kTimesToSettle) ? 1 : 0;
  crowding_ = ahead == 0 ? crowding_ + kSlotsPerShare : std::max(crowding_ - 1, 0);
  return ahead == 0 ? 0 : follow(offset_ms, step);
}

/// A new step costs most of what was learned, so an older series waits longer before it takes a coarser one.
bool Cadence::keeps_skipping() const {
  constexpr std::uint64_t kLeastSkips = 32;
  constexpr std::uint64_t kTimesPerSkip = 32;
  return std::cmp_greater_equal(
      skips_in_a_row_, std::clamp<std::uint64_t>(times_ / kTimesPerSkip, kLeastSkips, kMostSkipsToCoarsen));
}

std::int64_t Cadence::follow(std::int64_t offset_ms, Step step) {
  constexpr std::int32_t kJitterPerChange = 4;
  constexpr std::int32_t kMostJitter = 32;
  constexpr std::int64_t kSamplesInMean = 8;
  const bool repeated = offset_ms == std::exchange(last_offset_ms_, offset_ms);
  jitter_ = std::clamp(jitter_ + (repeated ? -1 : kJitterPerChange), 0, kMostJitter);
  mean_offset_ms_ += (offset_ms - mean_offset_ms_) / kSamplesInMean;
  // A punctual sender that has moved is followed at once; one that jitters, when it has clearly drifted.
  const bool moved = repeated && jitter_ < kJitterPerChange;
  if (!moved && std::abs(mean_offset_ms_) <= step.ms / 6) return 0;
  const std::int64_t shift_ms = moved ? offset_ms : mean_offset_ms_;
  last_offset_ms_ -= shift_ms;
  mean_offset_ms_ = 0;
  return shift_ms;
}

std::optional<Grid> Cadence::review(Step step, const Zone& zone) {
  if (in_doubt_ == 0) return std::nullopt;
  const InferredStep found = infer_step(std::span(gaps_ms_).first(std::min(times_ - 1, kGapsForInference)));
  if (found.step == step) return std::nullopt;
  const bool finer = 4 * found.step.ms <= 3 * step.ms;
  const bool coarser = 3 * found.step.ms >= 4 * step.ms && keeps_skipping();
  if (times_ > kTimesToSettle && !(found.regular && (finer || coarser))) return std::nullopt;
  if (found.regular && times_ > kTimesToSettle) crowding_ = 0;
  last_offset_ms_ = mean_offset_ms_ = skips_in_a_row_ = 0;
  return found.exact ? Grid::through(newest_ms_, found.step, zone) : first_grid(newest_ms_, found.step, zone);
}

}  // namespace freshet::traffic
