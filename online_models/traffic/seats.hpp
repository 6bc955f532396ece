#pragma once

#include "online_models/traffic/automatic/auto_forecasters.hpp"
#include "online_models/traffic/incidents/detectors.hpp"
#include "online_models/traffic/normal/baselines.hpp"
#include "online_models/traffic/textbook/autoregression.hpp"
#include "online_models/traffic/uncertainty/calibration.hpp"
#include "online_models/traffic/uncertainty/error_shape.hpp"

namespace freshet::traffic {

/// The large tables that a method needs for a series. A seat is an index into all of them. A series takes one
/// only once it has enough values to use it, and may take a second for a checkpoint.
class Seats {
 public:
  explicit Seats(Method method)
      : is_automatic_(method == Method::automatic),
        regresses_(is_automatic_ || method == Method::autoregression) {}

  [[nodiscard]] bool is_automatic() const { return is_automatic_; }
  [[nodiscard]] bool regresses() const { return regresses_; }
  [[nodiscard]] Index taken() const { return end_ - free_.size(); }

  Index take();
  /// Empties a seat, and sizes it for a step.
  void restart(Index seat, const Settings& settings, Step step, Scale scale);
  void copy(Index from, Index to);
  void release(Index seat);

  [[nodiscard]] std::size_t bytes() const;
  /// Whether a loaded seat has every table that its method reads, at the size that it expects.
  [[nodiscard]] bool is_consistent(Index seat) const;
  void transfer_tables(Archive& archive) { archive(calibrations, slot_values, autoregressions, automatic); }
  /// What the first release did not have.
  void transfer_rest(Archive& archive) { archive(free_, end_, error_shapes, baselines, detectors); }

  Rows<Calibration> calibrations;
  Rows<ErrorShape> error_shapes;
  Baselines baselines;
  Detectors detectors;
  SlotValues slot_values;
  Autoregressions autoregressions;
  AutoForecasters automatic;

 private:
  bool is_automatic_;
  bool regresses_;
  Rows<Index> free_;
  Index end_ = 0;
};

}  // namespace freshet::traffic
