#pragma once

#include "online_models/core/lists.hpp"
#include "online_models/traffic/gathering/histogram.hpp"
#include "online_models/traffic/settings.hpp"

namespace freshet::traffic {

/// What the events of one slot add up to so far.
struct Tally {
  std::int64_t slot;
  double total;
  std::uint64_t events;
  std::int64_t newest_ms;
  std::uint32_t bins;      ///< Of its histogram.
  std::uint16_t changed;   ///< 1 if it has closed, and changed since its last record.
  std::uint16_t doubtful;  ///< 1 if a counter began or was reset in it.

  static Migration migration_from(std::uint32_t layout);
  FRESHET_LAYOUT(Tally, 1, 850722, slot, total, events, newest_ms, bins, changed, doubtful)
};

/// Each series' tallies, in the order of their slots. A slot without events has none.
class Tallies {
 public:
  explicit Tallies(const Settings& settings)
      : aggregate_(settings.counter ? Aggregate::sum : settings.aggregate), percent_(settings.percent) {}

  [[nodiscard]] std::span<const Tally> read(Index index) const { return tallies_.read(index); }
  std::span<Tally> write(Index index) { return tallies_.write(index); }
  /// Of the first tally whose slot is at least `slot`.
  [[nodiscard]] std::size_t place_of(Index index, std::int64_t slot) const;

  /// Returns the slot's tally, which is valid until the next change.
  Tally& add(Index index, std::int64_t slot, std::int64_t ts_ms, double value);
  [[nodiscard]] double value(Index index, std::size_t place) const;

  void drop_first(Index index, std::size_t count);
  /// `other` must be another object.
  void assign(Index index, const Tallies& other, Index other_index);
  [[nodiscard]] std::size_t bytes() const { return tallies_.bytes() + bins_.bytes(); }
  [[nodiscard]] bool is_consistent(Index index) const;
  void transfer(Archive& archive);
  /// As they were stored before there were histograms.
  void transfer_without_bins(Archive& archive);

 private:
  [[nodiscard]] std::size_t first_bin(Index index, std::size_t place) const;
  void count_in_bin(Index index, std::size_t place, double value);

  Aggregate aggregate_;
  double percent_;
  Lists<Tally> tallies_;
  Lists<histogram::Bin> bins_;  // Those of one tally after another.
};

}  // namespace freshet::traffic
