#include "online_models/traffic/gatherer.hpp"

namespace freshet::traffic {

Gatherer::Gatherer(std::shared_ptr<const Settings> settings) : settings_(std::move(settings)) {
  if (settings_->step.known()) grid_ = Grid::aligned(settings_->step, settings_->zone);
}

bool Gatherer::is_late(Index index, std::int64_t ts_ms) const {
  const Progress& progress = progress_.read(index);
  const std::int64_t slot = grid_.slot_holding(ts_ms, settings_->zone);
  return slot < progress.first_open_slot || closing_ms(slot) <= progress.newest_ms;
}

void Gatherer::add(Index index, const Event& event) {
  progress_.reach(index);
  Progress& progress = progress_.write(index);
  auto slots = open_.write(index);
  const bool first = slots.empty() && progress.first_open_slot == 0;
  progress.newest_ms = first ? event.ts_ms : std::max(progress.newest_ms, event.ts_ms);
  progress.lag_ms = std::max<std::int64_t>(event.now_ms - progress.newest_ms, 0);

  const std::int64_t slot = grid_.slot_holding(event.ts_ms, settings_->zone);
  const auto place = std::ranges::lower_bound(slots, slot, {}, &OpenSlot::slot) - slots.begin();
  if (place == std::ssize(slots) || slots[place].slot != slot) {
    slots = open_.resize(index, slots.size() + 1);
    std::shift_right(slots.begin() + place, slots.end(), 1);
    slots[place] = {slot, 0, 0, event.ts_ms};
  }
  OpenSlot& open = slots[place];
  switch (settings_->aggregate) {
    case Aggregate::max:
      open.total = open.events == 0 ? event.value : std::max(open.total, event.value);
      break;
    case Aggregate::last:
      if (event.ts_ms >= open.newest_ms) open.total = event.value;
      break;
    default:
      open.total += settings_->aggregate == Aggregate::count ? 1 : event.value;
  }
  ++open.events;
  open.newest_ms = std::max(open.newest_ms, event.ts_ms);
}

std::optional<std::int64_t> Gatherer::next_slot(Index index) const {
  const Progress& progress = progress_.read(index);
  if (progress.first_open_slot > 0 && progress.first_open_slot <= progress.last_zero_slot) {
    return progress.first_open_slot;
  }
  const auto slots = open_.read(index);
  return slots.empty() ? std::nullopt : std::optional(slots.front().slot);
}

std::int64_t Gatherer::closing_ms(std::int64_t slot) const {
  return grid_.start_ms(slot + 1, settings_->zone) + settings_->grace_ms;
}

std::optional<std::int64_t> Gatherer::deadline_ms(Index index) const {
  // A series whose events arrive late is catching up on a backlog, which may come with pauses. So the clock
  // closes its slot later by its lag, and allows for a pause as long as that lag, but no longer than this.
  constexpr std::int64_t kLongestPauseMs = kHourMs;
  // Events older than this on arrival are a replay of history. When they stop, no empty slots are published.
  constexpr std::int64_t kHistoryAfterMs = kDayMs;
  const auto slot = next_slot(index);
  const std::int64_t lag_ms = progress_.read(index).lag_ms;
  const bool ended = lag_ms > kHistoryAfterMs + settings_->step.ms && open_.size(index) == 0;
  if (!slot || ended) return std::nullopt;
  return closing_ms(*slot) + lag_ms + std::min(lag_ms, kLongestPauseMs);
}

Gatherer::Closed Gatherer::close(Index index, std::int64_t slot) {
  Progress& progress = progress_.write(index);
  progress.first_open_slot = slot + 1;
  const auto slots = open_.write(index);
  if (slots.empty() || slots.front().slot != slot) return {slot, 0};
  const OpenSlot open = slots.front();
  std::shift_left(slots.begin(), slots.end(), 1);
  open_.resize(index, slots.size() - 1);
  if (adds_up()) progress.last_zero_slot = slot + settings_->silent_slots;
  const double value = settings_->aggregate == Aggregate::mean ? open.total / open.events : open.total;
  return {slot, std::clamp(value, -kLargestValue, kLargestValue)};
}

std::optional<Gatherer::Closed> Gatherer::close_next(Index index, std::int64_t watermark_ms) {
  const auto slot = next_slot(index);
  return slot && closing_ms(*slot) <= watermark_ms ? std::optional(close(index, *slot)) : std::nullopt;
}

std::optional<Gatherer::Closed> Gatherer::close_next_by_clock(Index index, std::int64_t now_ms) {
  const auto deadline = deadline_ms(index);
  return deadline && *deadline <= now_ms ? std::optional(close(index, *next_slot(index))) : std::nullopt;
}

std::optional<Gatherer::Closed> Gatherer::close_next_at_end(Index index) {
  if (open_.size(index) == 0) return std::nullopt;
  Closed closed = close(index, *next_slot(index));
  const std::int64_t to_go_ms =
      grid_.start_ms(closed.slot + 1, settings_->zone) - progress_.read(index).newest_ms;
  constexpr std::int64_t kTenths = 10;
  closed.ends_early = adds_up() && kTenths * to_go_ms >= settings_->step.ms;
  return closed;
}

void Gatherer::schedule(Index index) {
  if (const auto deadline = deadline_ms(index)) deadlines_.bring_forward(index, *deadline);
}

Index Gatherer::take_due() {
  const Index index = deadlines_.earliest();
  deadlines_.cancel(index);
  return index;
}

void Gatherer::remove(Index index) {
  progress_.clear(index);
  open_.clear(index);
  deadlines_.cancel(index);
}

std::size_t Gatherer::bytes(std::size_t series) const {
  return series * (sizeof(Progress) + Deadlines::kBytesPerIndex) + open_.bytes();
}

bool Gatherer::has_sound_times(Index index) const {
  constexpr std::int64_t kBeyondAnyEventMs = 20'000 * kYearMs;
  const auto slot = next_slot(index);
  const std::int64_t lag_ms = progress_.read(index).lag_ms;
  return !slot || (grid_.step().known() && lag_ms >= 0 && lag_ms < kBeyondAnyEventMs && *slot >= 0 &&
                   *slot < grid_.slot_holding(kBeyondAnyEventMs, settings_->zone));
}

void Gatherer::transfer(Archive& archive) {
  archive.section("gatherer", 1);
  archive(progress_, open_, deadlines_);
  if (!archive.loading()) return;
  // A shorter `grace` than the state was saved with brings deadlines forward.
  for (Index index = 0; index < progress_.size(); ++index) {
    Archive::require(has_sound_times(index), "a series' open slot lies outside the calendar");
    schedule(index);
  }
}

}  // namespace freshet::traffic
