#pragma once

#include <optional>

#include "online_models/traffic/incidents/evidence.hpp"
#include "online_models/traffic/incidents/incident.hpp"
#include "online_models/traffic/incidents/noise.hpp"
#include "online_models/traffic/incidents/novelty.hpp"
#include "online_models/traffic/settings.hpp"

namespace freshet::traffic {

/// What would be normal for a slot, on its series' Scale.
struct Expected {
  double level;
  double lasting;  ///< The same without the last hours' ups and downs.
  double lowest;   ///< A level between these has an ordinary explanation.
  double highest;
  double drift;  ///< The part of the ups and downs that has no such explanation.
  double size;   ///< What a departure of one cause grows with.
  float seasonality;
  std::uint8_t hour;
  std::uint8_t uncharted;  ///< There is little to go by, so only a sudden change is odd.
  std::uint8_t is_named;
  std::uint8_t excused;  ///< Anything may happen.
  FRESHET_FIELDS(Expected, level, lasting, lowest, highest, drift, size, seasonality, hour, uncharted,
                 is_named, excused)
};

/// A slot's value, as the Detector needs it.
struct Sighting {
  std::int64_t start_ms;
  std::int64_t step_ms;
  double value;
  double level;
  double predicted;
  double predicted_level;
  Scale scale;
  bool is_count;
};

struct Verdict {
  double expected;      ///< The normal level, without what an incident's beginning had added.
  double believed;      ///< The level, cut back if it is an outlier.
  double disowned = 0;  ///< The share of the last hours' ups and downs that the normal should give back.
  int odd_side = 0;     ///< 1 or −1 for an abnormal slot of an incident.
  std::uint32_t incident_slots = 0;  ///< So far, or 0 outside one.
  bool silent = false;
  bool has_lasted = false;     ///< The incident is a lasting change, and should be accepted.
  bool has_recovered = false;  ///< From an outage of several slots.
  bool unsettles = false;      ///< An incident has ended that may have left its mark on the normal's level.
  // What is published. An incident in a direction that is not watched shows in neither.
  bool anomaly = false;
  bool reported = false;
};

/// Opens and closes one series' incidents. Starts as zero bytes.
///
/// An incident opens on a departure from the normal that is far beyond the series' usual ones, or on a value
/// or an error unlike any before. Either must also be too large for the series' noise, however heavy its
/// tail. It closes once the slots since have been far likelier from the normal than from the incident.
class Detector {
 public:
  Verdict judge(const Sighting& seen, const Expected& expected, const Settings& settings);

  /// The open one, or one that the newest slot has closed. Null for one that is not reported.
  [[nodiscard]] const Incident* incident() const { return reported_ != 0 ? &incident_ : nullptr; }
  [[nodiscard]] bool is_open() const { return incident_.is_open(); }
  /// Of the open incident's latest hours, in multiples of `Expected::size`.
  [[nodiscard]] double depth() const {
    return course_.size > 0 ? (course_.level - course_.expected) / course_.size : 0;
  }
  /// On the square root, that is a four-hundredth of the normal.
  [[nodiscard]] bool is_silent() const { return std::abs(course_.level) < course_.expected / 20; }
  /// Means over the same.
  [[nodiscard]] double mean_level() const { return course_.level; }
  [[nodiscard]] double mean_expected() const { return course_.expected; }
  [[nodiscard]] const Noise& noise() const { return noise_; }
  /// 0 if none is open.
  [[nodiscard]] double slots_open() const { return is_open() ? course_.slots : 0; }
  /// Closes the open incident as the new normal.
  void accept();
  /// Forgets an incident that has closed.
  void dismiss() { reported_ = 0; }

 private:
  /// How the open incident has gone.
  struct Course {
    double size;  // These three are means over its latest hours.
    double level;
    double expected;
    double roughness;
    double recovery;  // The log of how much likelier the latest slots are from the normal.
    float slots;
    float calm_slots;
    float clear_slots;  // Those that no noise explains.
    std::uint32_t was_gradual;
    std::int64_t start_ms;
    std::int64_t audible_ms;  // Since when it has not been silent.
    FRESHET_FIELDS(Course, size, level, expected, roughness, recovery, slots, calm_slots, clear_slots,
                   was_gradual, start_ms, audible_ms)
  };
  struct Measured;
  struct Trigger {
    Incident::Sign sign;
    int side;
  };

  [[nodiscard]] Measured measure(const Sighting& seen, const Expected& expected) const;
  [[nodiscard]] std::optional<Trigger> trigger(const Measured& slot, const Novelty::Reading& novelty,
                                               const Settings& settings);
  [[nodiscard]] std::optional<Trigger> departure(const Measured& slot, float sensitivity) const;
  [[nodiscard]] bool is_flat_line(const Measured& slot, float sensitivity) const;
  [[nodiscard]] bool bears_out(const Measured& slot, float sensitivity) const;
  void open(Trigger trigger, const Measured& slot, Verdict& verdict);
  [[nodiscard]] double recovery_shown(const Measured& slot, const Verdict& verdict) const;
  void follow(const Measured& slot, const Settings& settings, Verdict& verdict);
  void describe(const Measured& slot, const Verdict& verdict);
  void calibrate(const Measured& slot, const Verdict& verdict);

  Noise noise_;
  Evidence evidence_;
  Novelty novelty_;
  Incident incident_;
  Course course_;
  double newest_level_;
  double newest_error_;
  double wander_;  // The mean size of the last hours' ups and downs, in multiples of `Expected::size`.
  float count_;    // Of the slots in no incident.
  float slots_;
  float run_;  // Of equal values, as the next two are.
  float longest_run_;
  float repeat_rate_;
  float slots_since_novelty_;
  std::uint64_t reported_;

  FRESHET_LAYOUT(Detector, 0, 197357, noise_, evidence_, novelty_, incident_, course_, newest_level_,
                 newest_error_, wander_, count_, slots_, run_, longest_run_, repeat_rate_,
                 slots_since_novelty_, reported_)
};

}  // namespace freshet::traffic
