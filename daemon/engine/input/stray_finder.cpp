#include "daemon/engine/input/stray_finder.hpp"

namespace freshet::engine {
namespace {

constexpr std::int64_t kLeapMs = 60'000;

/// For each arrival, the earliest time of the events after it.
std::vector<std::int64_t> earliest_after(std::span<const Arrival> arrivals) {
  std::vector<std::int64_t> earliest(arrivals.size(), std::numeric_limits<std::int64_t>::max());
  for (std::size_t i = arrivals.size() - 1; i-- > 0;) {
    const std::int64_t next_ms = arrivals[i + 1].merge_ms;
    earliest[i] = next_ms == kAtOnce ? earliest[i + 1] : std::min(earliest[i + 1], next_ms);
  }
  return earliest;
}

}  // namespace

bool StrayFinder::mark(ArrivalBuffer& buffer, std::int64_t max_future_ms, bool more) {
  const std::span<Arrival> arrivals = buffer.arrivals();
  std::vector<std::int64_t> earliest;
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    Arrival& arrival = arrivals[i];
    const std::int64_t ts_ms = arrival.merge_ms;
    if (ts_ms == kAtOnce) continue;
    if (previous_ms_ == kAtOnce)
      previous_ms_ = arrival.record_ms > 0 ? std::min(ts_ms, arrival.record_ms) : ts_ms;
    if (ts_ms - kLeapMs > previous_ms_) [[unlikely]] {
      if (i + 1 == arrivals.size() && more && arrival.part == 0) return true;
      if (earliest.empty()) earliest = earliest_after(arrivals);
      // The partition must come back to where it was. An event from before that is a straggler, and shows
      // nothing.
      const auto comes_back = [&](std::int64_t later_ms) {
        return later_ms < ts_ms - kLeapMs && later_ms + kLeapMs > previous_ms_;
      };
      const bool has_next = i + 1 < arrivals.size() && arrivals[i + 1].merge_ms != kAtOnce;
      const std::int64_t later_ms =
          has_next && !comes_back(earliest[i]) ? arrivals[i + 1].merge_ms : earliest[i];
      if (comes_back(later_ms)) {
        arrival.merge_ms = std::max(later_ms, previous_ms_);
        // The record's own stamp counts only where it is in line with the events around it.
        if (arrival.record_ms >= arrival.merge_ms - max_future_ms &&
            ts_ms > std::max(arrival.record_ms, arrival.merge_ms) + max_future_ms) {
          arrival.reading.verdict = stream::Reading::Verdict::rejected;
          arrival.reading.cause = "future";
          arrival.reading.reason = buffer.keep(fmt::format(
              "ts {} was {} s in the future when its record was written, more than 'max_future' allows",
              ts_ms, (ts_ms - arrival.record_ms) / 1000));
        }
        continue;
      }
    }
    previous_ms_ = ts_ms;
  }
  return false;
}

}  // namespace freshet::engine
