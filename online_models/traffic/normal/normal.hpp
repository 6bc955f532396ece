#pragma once

#include <functional>

#include "online_models/traffic/floats.hpp"
#include "online_models/traffic/normal/profile.hpp"
#include "online_models/traffic/time/seasons.hpp"

namespace freshet::traffic {

/// What a series would be on an ordinary day with nothing wrong, on its Scale. Starts as zero bytes.
///
/// Several candidates compete: a flat line, and profiles of the hour, the day and the week, each times a
/// level of its own. They are blended by their errors. For daily steps, read week and year.
class Normal {
 public:
  static constexpr int kCandidates = 8;
  using PerCandidate = std::array<float, kCandidates>;
  using PerCandidateFloats = Floats<kCandidates>;

  struct Outline {
    double level;
    double lasting;  ///< The same without the last hours' ups and downs.
    FRESHET_FIELDS(Outline, level, lasting)
  };
  struct Expectation {
    Outline outline;
    double lowest;  ///< A value between these is explained by a candidate that fits the series.
    double highest;
    double drift;  ///< The last hours' ups and downs, as far as nothing ordinary explains them.
    PerCandidate profiles;
    PerCandidate forecasts;
    std::uint32_t unknown;    ///< A bit for each candidate that has not seen this time.
    std::uint32_t uncharted;  ///< It is the series' first day, or its first weekend.
    FRESHET_FIELDS(Expectation, outline, lowest, highest, drift, profiles, forecasts, unknown, uncharted)
  };
  struct Lesson {
    double level;
    double believed;        ///< The level, cut back if it is an outlier.
    std::int16_t odd_side;  ///< 1 or −1 for an abnormal slot.
    std::uint16_t silent;
    std::uint32_t incident_slots;  ///< 0 outside an incident.
    FRESHET_FIELDS(Lesson, level, believed, odd_side, silent, incident_slots)
  };

  /// Returns how many bins it needs.
  std::size_t restart(const Seasons& seasons, Step step, Scale scale, bool clocks_may_change);
  [[nodiscard]] std::size_t bins() const;

  [[nodiscard]] bool is_linear() const { return is_linear_ != 0; }
  [[nodiscard]] bool has_begun() const { return count_ > 0; }
  /// The share of a flat line's error that the best profile saves.
  [[nodiscard]] float seasonality() const;
  /// What a departure of one cause grows with: for a count, the level itself.
  [[nodiscard]] double size_at(double level) const;
  /// The mean error, in multiples of that at the mean level.
  [[nodiscard]] float noise() const {
    return static_cast<float>(as_floats(errors_).minCoeff() / size_at(origin_ + mean_));
  }
  /// Whether a cycle of `length` slots fits a whole number of times into a season that has come round.
  [[nodiscard]] bool covers(double length) const;

  /// For any slot.
  [[nodiscard]] Outline outline(std::int64_t wall_slot, std::span<const ProfileBin> bins) const;
  /// For the slot that comes next.
  [[nodiscard]] Expectation expect(std::int64_t wall_slot, std::int64_t ts_ms,
                                   std::span<const ProfileBin> bins) const;
  /// What the day and the week make of a slot, about a constant.
  [[nodiscard]] double seasonal_part(const Expectation& expected) const;
  void learn(std::int64_t wall_slot, const Expectation& expected, const Lesson& lesson,
             std::span<ProfileBin> bins);

  /// Gives back a share of the last hours' ups and downs, which were an incident's beginning.
  void disown(double share);
  /// Takes a lasting change, in which the series has been at `level` where `expected` was normal.
  void accept(double level, double expected, std::span<ProfileBin> bins);
  /// Lets the level follow whatever comes for a while.
  void settle(double level);

  /// The level of a season of `length` slots, between two shares of its way round, if that is known.
  using UsualLevels = std::function<std::optional<double>(double length, double from, double to)>;
  /// In migrations/.
  void seed(double level, const UsualLevels& usual, std::span<ProfileBin> bins);

 private:
  /// The last two are the week an hour off, for a change of clocks that no time zone announces.
  enum Candidate : std::uint8_t { kFlat, kHour, kDay, kFineDay, kWeek, kFineWeek, kEarlier, kLater };
  enum : std::uint8_t { kOfHour, kOfDay, kOfFineDay, kOfWeek, kProfiles };
  using Reading = std::optional<Profile::Reading>;
  struct Readings;

  [[nodiscard]] bool fits(Candidate candidate) const { return (fitting_ >> candidate & 1) != 0; }
  [[nodiscard]] PerCandidateFloats sizes_of(const PerCandidate& profiles) const;
  [[nodiscard]] Reading with_detail(Reading coarse, Reading day, Reading fine_day) const;
  [[nodiscard]] Readings read(std::int64_t slot, std::span<const ProfileBin> bins) const;
  [[nodiscard]] Outline outline_of(const Readings& readings, PerCandidate& forecasts,
                                   PerCandidate& lasting) const;

  void begin(double level);
  void learn_profiles(std::int64_t wall_slot, const Expectation& expected, const Lesson& lesson,
                      std::span<ProfileBin> bins);
  void learn_levels(const Expectation& expected);
  void learn_errors(const PerCandidateFloats& misses);
  void follow_clocks();

  double origin_;  // The first level. Floats are measured from it, to keep the detail of a series near 1e9.
  double count_;
  double trials_;  // Of the candidates' errors.
  std::array<Profile, kProfiles> profiles_;
  // Each candidate's level is its mean departure from its profile, over its mean size.
  PerCandidate departures_;
  PerCandidate sizes_;
  PerCandidate lasting_departures_;
  PerCandidate lasting_sizes_;
  PerCandidate errors_;
  PerCandidate recent_errors_;
  PerCandidate weights_;
  float mean_;
  float newest_;
  float gain_;
  float lasting_gain_;
  float error_gain_;
  std::int32_t hour_slots_;  // 0 unless the clocks may change unannounced.
  std::int32_t shift_slots_;
  std::uint32_t fitting_;  // A bit for each candidate, as in the next.
  std::uint32_t tried_;
  std::int32_t unsure_slots_;  // For which the level may owe its drift to a change of clocks.
  std::uint32_t was_cut_back_;
  std::int32_t settling_slots_;  // After a lasting change, for which it is as if uncharted.
  std::uint32_t has_weekends_;
  std::uint32_t is_linear_;

  FRESHET_FIELDS(Normal, origin_, count_, trials_, profiles_, departures_, sizes_, lasting_departures_,
                 lasting_sizes_, errors_, recent_errors_, weights_, mean_, newest_, gain_, lasting_gain_,
                 error_gain_, hour_slots_, shift_slots_, fitting_, tried_, unsure_slots_, was_cut_back_,
                 settling_slots_, has_weekends_, is_linear_)
};

}  // namespace freshet::traffic
