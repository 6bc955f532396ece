// From the state of the first release.

#include "online_models/core/archive.hpp"
#include "online_models/traffic/forecasters.hpp"
#include "online_models/traffic/gathering/gatherer.hpp"

namespace freshet::traffic {

Migration Tally::migration_from(std::uint32_t /*layout*/) {
  struct Tally0 {
    std::int64_t slot;
    double total;
    double events;
    std::int64_t newest_ms;
  };
  return Migration::of<Tally0>([](const Tally0& old) {
    return Tally{old.slot, old.total, static_cast<std::uint64_t>(old.events), old.newest_ms, 0, 0, 0};
  });
}

void Tallies::transfer_without_bins(Archive& archive) { archive(tallies_); }

/// Closed slots were not kept, and every series was taken for a lively one.
Migration Gatherer::Progress::migration_from(std::uint32_t /*layout*/) {
  struct Progress0 {
    std::int64_t first_open_slot;
    std::int64_t last_zero_slot;
    std::int64_t newest_ms;
    std::int64_t lag_ms;
  };
  return Migration::of<Progress0>([](const Progress0& old) {
    constexpr std::uint32_t kEstablished = 10;
    const std::uint32_t slots = old.first_open_slot > 0 ? kEstablished : 0;
    return Progress{.first_open_slot = old.first_open_slot,
                    .first_known_slot = old.first_open_slot,
                    .last_zero_slot = old.last_zero_slot,
                    .last_news_slot = old.last_zero_slot,
                    .first_whole_slot = 0,
                    .last_unknown_slot = 0,
                    .watermark = old.newest_ms == 0 ? Watermark() : Watermark(old.newest_ms, old.lag_ms),
                    .liveliness = 1,
                    .filled_slots = slots,
                    .events = slots,
                    .latest_events = 0,
                    .closed_slots = slots,
                    .has_corrections = 0};
  });
}

Migration Observation::migration_from(std::uint32_t /*layout*/) {
  struct Observation0 {
    std::int64_t ts_ms : 63;
    std::uint64_t anomaly : 1;
    double value;
    Point expected;
  };
  return Migration::of<Observation0>([](const Observation0& old) {
    return Observation{old.ts_ms, old.anomaly, 0, old.value, old.expected, old.expected.value};
  });
}

/// Every series with a step had its method's tables, at its own index.
void Forecasters::seat_at_own_indices() {
  seatings_.resize(series_.size());
  for (Index index = 0; index < series_.size(); ++index) seats_.take();
  for (Index index = 0; index < series_.size(); ++index) {
    if (grid(index).step().known()) {
      seatings_.write(index).seat = index + 1;
      seed_normal(index);
    } else {
      seats_.release(index);
    }
  }
}

}  // namespace freshet::traffic
