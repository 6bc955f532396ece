#pragma once

#include "online_models/core/model.hpp"
#include "online_models/traffic/gathering/tallies.hpp"
#include "online_models/traffic/gathering/watermark.hpp"
#include "online_models/traffic/time/deadlines.hpp"

namespace freshet::traffic {

/// Gathers raw events into slots, and says when each closes and when a late event has changed one.
///
/// Every series has its own watermark, and a slot closes when that is `grace` past its end. Without events
/// the watermark moves with the clock, as far behind as the series' events have been arriving; so old events
/// never draw zeros up to the present.
class Gatherer {
 public:
  struct Slot {
    std::int64_t slot;
    double value;
    std::uint64_t events;
    bool doubtful = false;    ///< See Tally.
    bool partial = false;     ///< A series of its name that was dropped may have published it already.
    bool usual = false;       ///< It is silent, and so are many of its series'.
    bool ends_early = false;  ///< It is a total, and the input ended with a tenth of the slot or more to go.
    bool ahead = false;       ///< The input ended, and it lies alone in the future.
  };
  struct Added {
    std::int64_t watermark_ms;
    bool first_of_slot;
  };

  /// Without `aggregate`, it must be given no events.
  explicit Gatherer(std::shared_ptr<const Settings> settings);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] std::int64_t start_ms(std::int64_t slot) const {
    return grid_.start_ms(slot, settings_->zone);
  }
  /// Too late even to correct its slot.
  [[nodiscard]] bool is_too_late(Index index, std::int64_t ts_ms) const;
  /// How many closed slots have had events.
  [[nodiscard]] std::uint32_t filled_slots(Index index) const { return progress_.read(index).filled_slots; }
  /// The time of the series' latest event, as far as is known.
  [[nodiscard]] std::int64_t active_ms(Index index) const;

  /// Take what this closes with `close_next`, and then call `schedule`.
  Added add(Index index, const Event& event, bool doubtful = false);
  [[nodiscard]] bool closes(Index index, std::int64_t watermark_ms) const;
  [[nodiscard]] bool closes_by_clock(Index index, std::int64_t now_ms) const;
  [[nodiscard]] bool has_open_events(Index index) const;
  /// Closes the series' oldest open slot. Take its corrections first.
  Slot close_next(Index index);
  /// The same at the end of the input, while it `has_open_events`.
  Slot close_next_at_end(Index index);
  /// The closed slots that have changed since the last call, in order.
  std::vector<Slot> take_corrections(Index index);
  /// The open slots that have events.
  [[nodiscard]] std::vector<Slot> open_slots(Index index) const;
  void schedule(Index index);

  [[nodiscard]] bool due(std::int64_t now_ms) const { return deadlines_.due(now_ms); }
  /// A series that may have a correction, or a slot to close by the clock. Call `schedule` for it afterwards.
  Index take_due();

  /// These three go on from another model's series, whose records have been published, on the same grid.
  /// Takes all that it has gathered and closed.
  void take_over(Index index, const Gatherer& other, Index other_index);
  /// Whether the next slot to close is one that the other has closed.
  [[nodiscard]] bool is_behind(Index index, const Gatherer& other, Index other_index) const;
  /// Takes its timing, and the duty to publish what it has not. Of what is gathered, it keeps its own.
  void take_duties(Index index, const Gatherer& other, Index other_index);
  /// Gives up the open slots as unknown, and publishes no silence until the next event.
  void abandon(Index index);

  void pass_over(Index index, std::int64_t ts_ms);

  /// A series that may come back is dropped from `holder`, which may be this.
  void note_dropped(const Gatherer& holder, Index index);
  void remove(Index index);
  [[nodiscard]] std::size_t bytes(std::size_t series) const;
  [[nodiscard]] bool holds(Index index) const { return index < progress_.size(); }
  void transfer(Archive& archive);

 private:
  struct Progress {
    std::int64_t first_open_slot;    // 0 until one has closed.
    std::int64_t first_known_slot;   // What was gathered before this is not known, so nothing can correct it.
    std::int64_t last_zero_slot;     // Silence after this is unknown.
    std::int64_t last_news_slot;     // Silence after this is usual.
    std::int64_t first_whole_slot;   // Those before it are `partial`.
    std::int64_t last_unknown_slot;  // Silence up to here is unknown, as its events were rolled back.
    Watermark watermark;
    float liveliness;  // A recent mean of the events per slot, counting only the first few.
    std::uint32_t filled_slots;
    std::uint32_t events;         // Of the closed slots, up to a bound.
    std::uint32_t latest_events;  // Of the last one that had any, likewise.
    std::uint32_t closed_slots;
    std::uint32_t has_corrections;

    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Progress, 1, 566295, first_open_slot, first_known_slot, last_zero_slot, last_news_slot,
                   first_whole_slot, last_unknown_slot, watermark, liveliness, filled_slots, events,
                   latest_events, closed_slots, has_corrections)
  };

  [[nodiscard]] std::optional<std::int64_t> next_slot(Index index) const;
  [[nodiscard]] std::size_t first_open_place(Index index) const;
  [[nodiscard]] std::int64_t closing_ms(std::int64_t slot) const {
    return start_ms(slot + 1) + settings_->grace_ms;
  }
  [[nodiscard]] std::optional<std::int64_t> deadline_ms(Index index) const;
  [[nodiscard]] bool has_sound_times(Index index) const;
  [[nodiscard]] bool adds_up() const {
    return !settings_->counter &&
           (settings_->aggregate == Aggregate::count || settings_->aggregate == Aggregate::sum);
  }
  [[nodiscard]] Slot slot_at(Index index, std::size_t place) const;
  Slot close(Index index, std::int64_t slot);
  void judge_silence(Progress& progress, const Slot& closed) const;

  std::shared_ptr<const Settings> settings_;
  Grid grid_;
  std::int64_t late_slots_ = 0;
  std::int64_t first_whole_slot_ = 0;  // For a new series.
  Rows<Progress> progress_;
  Tallies tallies_;      // Of the open slots, and of the closed ones that may yet be corrected.
  Deadlines deadlines_;  // Never later than `deadline_ms`, so that most events need not touch them.
};

}  // namespace freshet::traffic
