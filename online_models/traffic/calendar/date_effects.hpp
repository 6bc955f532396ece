#pragma once

#include <span>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// How the days of one date, such as a month's last, have departed from the ordinary.
struct DateEffect {
  float mean;
  float variance;
  float count;
  FRESHET_LAYOUT(DateEffect, 0, 371863, mean, variance, count)
};

/// Finds the dates that matter to a series, with no calendar: days of the month and, at daily steps, days of
/// the year, weekdays such as November's fourth Friday, and the days around Easter. A date counts as far as
/// its days have agreed. Days are counted from 1970. Starts as zero bytes.
class DateEffects {
 public:
  /// Returns how many effects it needs.
  std::size_t restart(Step step);
  [[nodiscard]] std::size_t size() const;

  /// As a multiple of the Normal's `size_at`.
  [[nodiscard]] float depth_on(std::int64_t day, std::span<const DateEffect> effects) const {
    if (matters_ == 0) return 0;
    return day == day_ ? depth_ : sum_on(day, effects);
  }

  /// `departure` is from what was expected of an ordinary day.
  void learn(std::int64_t day, double departure, double size, std::span<DateEffect> effects);

 private:
  enum Family : std::uint8_t { kOfMonth, kOfYear, kWeekdayOfYear, kOfEaster, kFamilies };
  /// An effect's place for each family, or −1.
  using Places = std::array<int, kFamilies>;

  [[nodiscard]] Places places_of(std::int64_t day) const;
  [[nodiscard]] float shrunk(const DateEffect& effect, std::size_t family) const;
  [[nodiscard]] float trust(std::size_t family) const;
  [[nodiscard]] float sum_on(std::int64_t day, std::span<const DateEffect> effects) const;
  void finish_day(std::span<DateEffect> effects);

  std::int64_t day_;  // The one under way, with its sums and its depth.
  double departure_;
  double size_;
  float depth_;
  float days_;
  float bias_;
  float noise_;                               // The mean distance of a day from what was expected.
  std::array<float, kFamilies> covariances_;  // Between two days of one date.
  // What a family has foretold, times what came and times itself: how far it is borne out.
  std::array<float, kFamilies> agreements_;
  std::array<float, kFamilies> powers_;
  std::uint32_t families_;
  std::uint32_t matters_;

  FRESHET_FIELDS(DateEffects, day_, departure_, size_, depth_, days_, bias_, noise_, covariances_,
                 agreements_, powers_, families_, matters_)
};

}  // namespace freshet::traffic
