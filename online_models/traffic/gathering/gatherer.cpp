#include "online_models/traffic/gathering/gatherer.hpp"

namespace freshet::traffic {
namespace {

constexpr std::int64_t kAtOnceMs = std::numeric_limits<std::int64_t>::min();

}  // namespace

Gatherer::Gatherer(std::shared_ptr<const Settings> settings)
    : settings_(std::move(settings)), tallies_(*settings_) {
  if (!settings_->step.known()) return;
  grid_ = Grid::aligned(settings_->step, settings_->zone);
  late_slots_ = late_slots(settings_->step);
}

bool Gatherer::is_too_late(Index index, std::int64_t ts_ms) const {
  const Progress& progress = progress_.read(index);
  return grid_.slot_holding(ts_ms, settings_->zone) <
         std::max(progress.first_open_slot - late_slots_, progress.first_known_slot);
}

std::int64_t Gatherer::active_ms(Index index) const {
  const auto tallies = tallies_.read(index);
  return tallies.empty() ? start_ms(progress_.read(index).last_zero_slot - settings_->silent_slots)
                         : tallies.back().newest_ms;
}

Gatherer::Added Gatherer::add(Index index, const Event& event, bool doubtful) {
  // Half of a busy slot's events outvote one sender's batch, and cost a series that did leap little delay.
  constexpr std::uint32_t kLeastToBelieve = 2;
  constexpr std::uint32_t kMostToBelieve = 256;
  progress_.reach(index);
  Progress& progress = progress_.write(index);
  if (progress.first_open_slot == 0 && tallies_.read(index).empty())
    progress.first_whole_slot = first_whole_slot_;
  Tally& tally =
      tallies_.add(index, grid_.slot_holding(event.ts_ms, settings_->zone), event.ts_ms, event.value);
  if (doubtful) tally.doubtful = 1;
  if (tally.slot < progress.first_open_slot) progress.has_corrections = tally.changed = 1;
  const Watermark::Leaps leaps{2 * settings_->step.ms + settings_->grace_ms,
                               std::clamp(progress.latest_events / 2, kLeastToBelieve, kMostToBelieve)};
  return {progress.watermark.note(event.ts_ms, event.now_ms, leaps), tally.events == 1};
}

std::size_t Gatherer::first_open_place(Index index) const {
  return tallies_.place_of(index, progress_.read(index).first_open_slot);
}

bool Gatherer::has_open_events(Index index) const {
  const auto tallies = tallies_.read(index);
  return !tallies.empty() && tallies.back().slot >= progress_.read(index).first_open_slot;
}

std::optional<std::int64_t> Gatherer::next_slot(Index index) const {
  const Progress& progress = progress_.read(index);
  const std::int64_t zero = std::max(progress.first_open_slot, progress.last_unknown_slot + 1);
  const bool has_zero = progress.first_open_slot > 0 && zero <= progress.last_zero_slot;
  if (has_zero && zero == progress.first_open_slot) return zero;
  if (!has_open_events(index)) return has_zero ? std::optional(zero) : std::nullopt;
  const std::int64_t filled = tallies_.read(index)[first_open_place(index)].slot;
  return has_zero ? std::min(zero, filled) : filled;
}

bool Gatherer::closes(Index index, std::int64_t watermark_ms) const {
  const std::int64_t first_open_slot = progress_.read(index).first_open_slot;
  if (first_open_slot > 0 && closing_ms(first_open_slot) > watermark_ms) [[likely]]
    return false;
  const auto slot = next_slot(index);
  return slot && closing_ms(*slot) <= watermark_ms;
}

std::optional<std::int64_t> Gatherer::deadline_ms(Index index) const {
  // Events older than this on arrival are a replay of history. When they stop, no empty slots are published.
  constexpr std::int64_t kHistoryAfterMs = kDayMs;
  const auto slot = next_slot(index);
  const Watermark& watermark = progress_.read(index).watermark;
  const bool ended = watermark.lag_ms() > kHistoryAfterMs + settings_->step.ms && !has_open_events(index);
  if (!slot || ended) return std::nullopt;
  return closing_ms(*slot) + watermark.patience_ms();
}

bool Gatherer::closes_by_clock(Index index, std::int64_t now_ms) const {
  const auto deadline = deadline_ms(index);
  return deadline && *deadline <= now_ms;
}

Gatherer::Slot Gatherer::slot_at(Index index, std::size_t place) const {
  const Tally& tally = tallies_.read(index)[place];
  return {tally.slot, tallies_.value(index, place), tally.events, tally.doubtful != 0,
          tally.slot < progress_.read(index).first_whole_slot};
}

Gatherer::Slot Gatherer::close(Index index, std::int64_t slot) {
  Progress& progress = progress_.write(index);
  const auto tallies = tallies_.read(index);
  const std::size_t place = tallies_.place_of(index, slot);
  const bool filled = place < tallies.size() && tallies[place].slot == slot;
  const Slot closed = filled
                          ? slot_at(index, place)
                          : Slot{.slot = slot,
                                 .value = 0,
                                 .events = 0,
                                 .usual = slot > progress.last_news_slot || slot < progress.first_whole_slot};
  progress.first_open_slot = slot + 1;
  progress.watermark.reach(start_ms(slot + 1));
  judge_silence(progress, closed);

  // An eighth at a time, so that the rest is seldom moved.
  const std::int64_t first_kept = progress.first_open_slot - late_slots_;
  if (!tallies.empty() && tallies[tallies.size() / 8].slot < first_kept)
    tallies_.drop_first(index, tallies_.place_of(index, first_kept));
  return closed;
}

/// Decides for how long the silence after a slot would be zeros, and news.
void Gatherer::judge_silence(Progress& progress, const Slot& closed) const {
  constexpr double kLivelinessGain = 1.0 / 64;
  constexpr std::uint64_t kLivelyEvents = 4;  // So that one burst does not make a series lively.
  constexpr float kLeastLiveliness = 0.5;
  constexpr std::uint32_t kSlotsToEstablish = 10;
  constexpr std::int64_t kChanceEvents = 2;
  constexpr std::int64_t kZerosPerEvent = 4;
  constexpr std::uint64_t kEnough = 1'000'000;
  const auto bounded = [&](std::uint64_t count) {
    return static_cast<std::uint32_t>(std::min(count, kEnough));
  };
  progress.closed_slots = bounded(progress.closed_slots + 1);
  approach(progress.liveliness, static_cast<double>(std::min(closed.events, kLivelyEvents)),
           settling_gain(progress.closed_slots, kLivelinessGain));
  if (closed.events == 0) return;
  progress.filled_slots = bounded(progress.filled_slots + 1);
  progress.events = bounded(progress.events + closed.events);
  progress.latest_events = bounded(closed.events);
  progress.last_zero_slot = closed.slot + (adds_up() ? settings_->silent_slots : 0);
  if (progress.liveliness < kLeastLiveliness) return;
  // A young series earns a few zeros with each event.
  progress.last_news_slot = progress.filled_slots >= kSlotsToEstablish
                                ? progress.last_zero_slot
                                : closed.slot + kZerosPerEvent * (progress.events - kChanceEvents);
}

Gatherer::Slot Gatherer::close_next(Index index) { return close(index, next_slot(index).value()); }

Gatherer::Slot Gatherer::close_next_at_end(Index index) {
  constexpr std::int64_t kTenths = 10;
  const Progress progress = progress_.read(index);
  const Tally next = tallies_.read(index)[first_open_place(index)];
  const bool is_last = next.slot == tallies_.read(index).back().slot;
  const bool ahead = start_ms(next.slot) > progress.watermark.arrived_ms() && progress.first_open_slot > 0 &&
                     next.slot > progress.first_open_slot;
  Slot closed = ahead ? close(index, next.slot) : close_next(index);
  closed.ahead = ahead;
  const bool runs_on = !is_last && start_ms(closed.slot + 1) <= progress.watermark.arrived_ms();
  closed.ends_early = adds_up() && closed.events > 0 && !runs_on &&
                      kTenths * (start_ms(closed.slot + 1) - next.newest_ms) >= settings_->step.ms;
  return closed;
}

std::vector<Gatherer::Slot> Gatherer::take_corrections(Index index) {
  std::vector<Slot> changed;
  if (progress_.read(index).has_corrections == 0) return changed;
  Progress& progress = progress_.write(index);
  progress.has_corrections = 0;
  const auto tallies = tallies_.write(index);
  for (std::size_t place = 0; place < tallies.size(); ++place) {
    if (std::exchange(tallies[place].changed, 0) != 0) changed.push_back(slot_at(index, place));
  }
  // Silence is counted from the last event, however late that came.
  if (adds_up() && !changed.empty()) {
    const std::int64_t later = changed.back().slot + settings_->silent_slots - progress.last_zero_slot;
    if (later > 0 && progress.last_news_slot == progress.last_zero_slot) progress.last_news_slot += later;
    progress.last_zero_slot += std::max<std::int64_t>(later, 0);
  }
  return changed;
}

std::vector<Gatherer::Slot> Gatherer::open_slots(Index index) const {
  std::vector<Slot> open;
  for (std::size_t place = first_open_place(index); place < tallies_.read(index).size(); ++place)
    open.push_back(slot_at(index, place));
  return open;
}

void Gatherer::schedule(Index index) {
  const Progress& progress = progress_.read(index);
  if (progress.has_corrections != 0) return deadlines_.bring_forward(index, kAtOnceMs);
  if (progress.first_open_slot > 0 &&
      deadlines_.is_by(index, closing_ms(progress.first_open_slot) + progress.watermark.patience_ms()))
      [[likely]]
    return;
  if (const auto deadline = deadline_ms(index)) deadlines_.bring_forward(index, *deadline);
}

Index Gatherer::take_due() {
  const Index index = deadlines_.earliest();
  deadlines_.cancel(index);
  return index;
}

void Gatherer::take_over(Index index, const Gatherer& other, Index other_index) {
  progress_.reach(index);
  progress_.write(index) = other.progress_.read(other_index);
  tallies_.assign(index, other.tallies_, other_index);
  schedule(index);
}

bool Gatherer::is_behind(Index index, const Gatherer& other, Index other_index) const {
  const auto slot = next_slot(index);
  return slot && *slot < other.progress_.read(other_index).first_open_slot;
}

void Gatherer::take_duties(Index index, const Gatherer& other, Index other_index) {
  Progress& progress = progress_.write(index);
  const Progress& theirs = other.progress_.read(other_index);
  progress.watermark = theirs.watermark;
  progress.first_whole_slot = theirs.first_whole_slot;
  progress.first_open_slot = std::max(progress.first_open_slot, theirs.first_open_slot);
  const auto tallies = tallies_.write(index);
  for (const Tally& unpublished : other.tallies_.read(other_index)) {
    if (unpublished.changed == 0 && unpublished.slot < theirs.first_open_slot) continue;
    const std::size_t place = tallies_.place_of(index, unpublished.slot);
    if (place < tallies.size() && tallies[place].slot == unpublished.slot &&
        unpublished.slot < progress.first_open_slot)
      progress.has_corrections = tallies[place].changed = 1;
  }
  schedule(index);
}

void Gatherer::abandon(Index index) {
  Progress& progress = progress_.write(index);
  if (has_open_events(index)) progress.first_open_slot = tallies_.read(index).back().slot + 1;
  progress.first_known_slot = progress.first_open_slot;
  progress.last_zero_slot = progress.has_corrections = 0;
  tallies_.drop_first(index, tallies_.read(index).size());
}

void Gatherer::pass_over(Index index, std::int64_t ts_ms) {
  std::int64_t& slot = progress_.write(index).last_unknown_slot;
  slot = std::max(slot, grid_.slot_holding(ts_ms, settings_->zone));
}

void Gatherer::note_dropped(const Gatherer& holder, Index index) {
  first_whole_slot_ =
      std::max({first_whole_slot_, holder.first_whole_slot_, holder.progress_.read(index).first_open_slot});
}

void Gatherer::remove(Index index) {
  progress_.clear(index);
  tallies_.drop_first(index, tallies_.read(index).size());
  deadlines_.cancel(index);
}

std::size_t Gatherer::bytes(std::size_t series) const {
  return series * (sizeof(Progress) + Deadlines::kBytesPerIndex) + tallies_.bytes();
}

bool Gatherer::has_sound_times(Index index) const {
  constexpr std::int64_t kBeyondAnyEventMs = 20'000 * kYearMs;
  const Progress& progress = progress_.read(index);
  const std::int64_t slot = next_slot(index).value_or(progress.first_open_slot);
  const std::int64_t lag_ms = progress.watermark.lag_ms();
  return grid_.step().known() && lag_ms >= 0 && lag_ms < kBeyondAnyEventMs && slot >= 0 &&
         slot < grid_.slot_holding(kBeyondAnyEventMs, settings_->zone);
}

void Gatherer::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("gatherer", 2, {.oldest = 1});
  archive(progress_);
  version == 1 ? tallies_.transfer_without_bins(archive) : archive(tallies_, first_whole_slot_);
  archive(deadlines_);
  if (!archive.loading()) return;
  // A shorter `grace` than the state was saved with brings deadlines forward.
  for (Index index = 0; index < progress_.size(); ++index) {
    Archive::require(has_sound_times(index), "a series' open slot lies outside the calendar");
    Archive::require(tallies_.is_consistent(index), "a series' histograms disagree with its slots");
    schedule(index);
  }
}

}  // namespace freshet::traffic
