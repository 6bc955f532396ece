#pragma once

#include <cstdint>
#include <span>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {

/// What a series has done at one time of a season, such as Mondays at nine.
struct SeasonBin {
  float usual;
  float last;
  float before_last;
  float visits;
  FRESHET_LAYOUT(SeasonBin, 0, 309597, usual, last, before_last, visits)
};

/// One cycle of a series, such as its day. At fine steps several slots share a bin, which bounds the
/// memory. A bin that a gap passes over keeps what it had. Starts as zero bytes, which is no season.
class Season {
 public:
  /// How the newest levels lay against the season.
  struct Departure {
    double from_usual;
    double from_usual_before;
    double lately_from_usual;
    double from_last;
    double lately_from_last;
    double drift;  ///< The change per cycle.
    FRESHET_FIELDS(Departure, from_usual, from_usual_before, lately_from_usual, from_last, lately_from_last,
                   drift)
  };

  Season() = default;
  /// Its bins lie from `first_bin` on among those of the series. `gain` is a visit's share of `usual`.
  Season(double length, std::uint32_t most_bins, std::uint32_t first_bin, double gain)
      : cycles_per_slot_(1 / length),
        gain_(gain),
        first_bin_(first_bin),
        bins_(static_cast<std::uint32_t>(std::min<double>(length, most_bins))) {}

  [[nodiscard]] std::uint32_t bins() const { return bins_; }
  [[nodiscard]] double length() const { return 1 / cycles_per_slot_; }
  [[nodiscard]] std::span<const SeasonBin> own(std::span<const SeasonBin> bins) const {
    return bins.subspan(first_bin_, bins_);
  }
  [[nodiscard]] const Departure& departure() const { return departure_; }
  /// How many cycles it takes to cover `slots`.
  [[nodiscard]] double cycles_in(std::int64_t slots) const {
    return std::ceil((static_cast<double>(slots) - 0.5) * cycles_per_slot_);
  }
  /// Which of `parts` equal parts of the cycle the slot lies in.
  [[nodiscard]] std::uint32_t part_of(std::int64_t wall_slot, std::uint32_t parts) const {
    const double cycles = (static_cast<double>(wall_slot) + 0.5) * cycles_per_slot_;
    return static_cast<std::uint32_t>((cycles - std::floor(cycles)) * parts);
  }
  [[nodiscard]] std::uint32_t place_of(std::int64_t wall_slot) const {
    return first_bin_ + part_of(wall_slot, bins_);
  }

  /// The mean of `usual` about a bin that has been visited, which is less noisy.
  [[nodiscard]] float usual_around(std::uint32_t place, std::span<const SeasonBin> bins) const;

  /// A bin's last visit, unless that was odd and the one before it was not.
  [[nodiscard]] float without_echo(const SeasonBin& bin) const;

  /// Call it before `learn` for a new slot: a gap may have left a bin unfinished.
  void enter(std::int64_t wall_slot, std::span<SeasonBin> bins);
  /// Changes no bin but that of `wall_slot`, which learns `usual` in place of the level.
  void learn(std::int64_t wall_slot, double level, double usual, std::span<SeasonBin> bins);

  /// The bin that was entered last.
  [[nodiscard]] std::uint32_t place() const { return place_; }

 private:
  void finish_visit(SeasonBin& bin);

  Departure departure_{};
  double mean_departure_ = 0;
  double departures_ = 0;
  double cycles_per_slot_ = 0;
  double gain_ = 0;
  double visit_sum_ = 0;
  std::uint32_t visit_slots_ = 0;
  std::uint32_t place_ = 0;
  std::uint32_t first_bin_ = 0;
  std::uint32_t bins_ = 0;

  FRESHET_FIELDS(Season, departure_, mean_departure_, departures_, cycles_per_slot_, gain_, visit_sum_,
                 visit_slots_, place_, first_bin_, bins_)
};

}  // namespace freshet::traffic
