#pragma once

#include <limits>
#include <utility>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"
#include "online_models/traffic/time/lateness.hpp"

namespace freshet::traffic {

/// How far one series' events have come, and how far behind the clock they arrive. Starts as zero bytes.
class Watermark {
 public:
  /// A leap in time may be a sender's wrong clock. It is believed once enough events in a row have made it.
  struct Leaps {
    std::int64_t shortest_ms;
    std::uint32_t events_to_believe;
  };

  Watermark() = default;
  Watermark(std::int64_t newest_ms, std::int64_t lag_ms)
      : newest_ms_(newest_ms),
        previous_ms_(newest_ms),
        arrived_ms_(newest_ms + lag_ms),
        lag_ms_(lag_ms),
        events_(2) {}

  /// Takes note of an event. Returns the time up to which it shows the series to be complete, but for
  /// stragglers.
  std::int64_t note(std::int64_t ts_ms, std::int64_t now_ms, Leaps leaps) {
    if (now_ms != arrived_ms_) note_arrival(ts_ms, now_ms);
    if (ts_ms > now_ms + kClockToleranceMs) return std::numeric_limits<std::int64_t>::min();
    // The very first event may have been the one that leapt.
    if (events_ == 0 || (events_ == 1 && ts_ms < newest_ms_ - leaps.shortest_ms)) newest_ms_ = ts_ms;
    events_ = std::min(events_ + 1, 2U);
    if (ts_ms > newest_ms_ + leaps.shortest_ms && ++leapt_ >= leaps.events_to_believe)
      reach(std::min(ts_ms, previous_ms_));
    if (ts_ms <= newest_ms_ + leaps.shortest_ms) {
      leapt_ = 0;
      reach(ts_ms);
    }
    previous_ms_ = ts_ms;
    lag_ms_ = std::max<std::int64_t>(now_ms - std::max(newest_ms_, ts_ms), 0);
    return std::min({newest_ms_, ts_ms, now_ms});
  }

  void reach(std::int64_t ts_ms) { newest_ms_ = std::max(newest_ms_, ts_ms); }

  /// How old the newest event was when the last one arrived.
  [[nodiscard]] std::int64_t lag_ms() const { return lag_ms_; }
  [[nodiscard]] std::int64_t arrived_ms() const { return arrived_ms_; }

  /// How far behind the clock silence may be believed.
  [[nodiscard]] std::int64_t patience_ms() const {
    // A series that lags is catching up on a backlog, which may come with pauses as long as the lag.
    const std::int64_t for_backlog = lag_ms_ + std::min(lag_ms_, kHourMs);
    constexpr double kMargin = 1.25;
    return std::max(for_backlog, static_cast<std::int64_t>(kMargin * pauses_ms_[1]));
  }

 private:
  /// A sender that ships in batches holds events back again and again. One pause is an accident, so the
  /// second longest of late counts.
  void note_arrival(std::int64_t ts_ms, std::int64_t now_ms) {
    constexpr std::int64_t kLongestBatchMs = 15 * kMinuteMs;
    constexpr double kPausesRemembered = 24;
    const std::int64_t gap_ms = std::max<std::int64_t>(now_ms - std::exchange(arrived_ms_, now_ms), 0);
    const double memory_ms = kPausesRemembered * std::max<double>(pauses_ms_[0], kMinuteMs);
    for (double& pause_ms : pauses_ms_)
      approach(pause_ms, 0, std::min(static_cast<double>(gap_ms) / memory_ms, 1.0));
    auto pause_ms = static_cast<double>(std::min({gap_ms, now_ms - ts_ms, kLongestBatchMs}));
    if (events_ == 0 || pause_ms < kClockToleranceMs) return;
    if (pause_ms > pauses_ms_[0]) std::swap(pause_ms, pauses_ms_[0]);
    pauses_ms_[1] = std::max(pauses_ms_[1], pause_ms);
  }

  std::int64_t newest_ms_ = 0;
  std::int64_t previous_ms_ = 0;
  std::int64_t arrived_ms_ = 0;
  std::int64_t lag_ms_ = 0;
  std::array<double, 2> pauses_ms_{};  // The longest first.
  std::uint32_t events_ = 0;           // Up to 2.
  std::uint32_t leapt_ = 0;            // Events in a row that lay a leap ahead.

  FRESHET_FIELDS(Watermark, newest_ms_, previous_ms_, arrived_ms_, lag_ms_, pauses_ms_, events_, leapt_)
};

}  // namespace freshet::traffic
