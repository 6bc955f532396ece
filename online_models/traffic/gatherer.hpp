#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/core/model.hpp"
#include "online_models/traffic/settings.hpp"
#include "online_models/traffic/time/deadlines.hpp"

namespace freshet::traffic {

/// Gathers raw events into slots, and says when each closes.
///
/// Every series has its own watermark, and a slot closes when that is `grace` past its end. An event moves
/// the watermark to its own time. Without events it moves with the clock, as far behind as the series' last
/// event was when it arrived; so old events never draw zeros up to the present.
class Gatherer {
 public:
  struct Closed {
    std::int64_t slot;
    double value;
    bool ends_early = false;  ///< It is a total, and the input ended with a tenth of the slot or more to go.
  };

  /// Without `aggregate`, it must be given no events.
  explicit Gatherer(std::shared_ptr<const Settings> settings);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] bool is_late(Index index, std::int64_t ts_ms) const;

  /// Take what this closes with `close_next`, up to the event's time, and then call `schedule`.
  void add(Index index, const Event& event);
  /// The series' oldest slot, if it closes by `watermark_ms`.
  std::optional<Closed> close_next(Index index, std::int64_t watermark_ms);
  /// The same by the clock.
  std::optional<Closed> close_next_by_clock(Index index, std::int64_t now_ms);
  /// The same at the end of the input: up to the last slot with an event.
  std::optional<Closed> close_next_at_end(Index index);
  void schedule(Index index);

  [[nodiscard]] bool due(std::int64_t now_ms) const { return deadlines_.due(now_ms); }
  /// A series that may have a slot to close by the clock. Call `schedule` for it afterwards.
  Index take_due();

  void remove(Index index);
  [[nodiscard]] std::size_t bytes(std::size_t series) const;
  [[nodiscard]] bool holds(Index index) const { return index < progress_.size(); }
  void transfer(Archive& archive);

 private:
  struct OpenSlot {
    std::int64_t slot;
    double total;
    double events;
    std::int64_t newest_ms;
    FRESHET_LAYOUT(OpenSlot, 0, 783775, slot, total, events, newest_ms)
  };
  struct Progress {
    std::int64_t first_open_slot;  // 0 until one has closed.
    std::int64_t last_zero_slot;   // Silence after this is no longer published.
    std::int64_t newest_ms;
    std::int64_t lag_ms;  // How old the newest event was when the last one arrived.
    FRESHET_LAYOUT(Progress, 0, 233198, first_open_slot, last_zero_slot, newest_ms, lag_ms)
  };

  [[nodiscard]] std::optional<std::int64_t> next_slot(Index index) const;
  [[nodiscard]] std::int64_t closing_ms(std::int64_t slot) const;
  [[nodiscard]] std::optional<std::int64_t> deadline_ms(Index index) const;
  [[nodiscard]] bool has_sound_times(Index index) const;
  [[nodiscard]] bool adds_up() const {
    return settings_->aggregate == Aggregate::count || settings_->aggregate == Aggregate::sum;
  }
  Closed close(Index index, std::int64_t slot);

  std::shared_ptr<const Settings> settings_;
  Grid grid_;
  Rows<Progress> progress_;
  Lists<OpenSlot> open_;  // Those with events, oldest first.
  Deadlines deadlines_;   // Never later than `deadline_ms`, so that most events need not touch them.
};

}  // namespace freshet::traffic
