#pragma once

#include <string>

#include "online_models/core/layout.hpp"

namespace freshet::traffic {

/// A stretch in which a series was away from its normal.
struct Incident {
  /// What opened it.
  enum class Sign : std::uint8_t { none, level, variability, flat_line };
  enum class State : std::uint8_t { open, returned, accepted };

  std::int64_t start_ms;
  std::int64_t end_ms;  ///< Of its last abnormal slot so far.
  // Means over its abnormal slots, as far as they lie on its side.
  double value;
  double expected;
  double roughness;  ///< The change from slot to slot, over the usual one.
  std::uint32_t slots;
  Sign sign;
  State state;
  std::int8_t side;  ///< 1 above normal or more variable, and −1 below or less.
  std::uint8_t has_been_outage;

  [[nodiscard]] bool is_open() const { return sign != Sign::none && state == State::open; }
  /// "outage", "drop", "surge", "spike", "flat_line" or "variability".
  [[nodiscard]] std::string_view kind() const;
  [[nodiscard]] std::string_view direction() const { return side > 0 ? "up" : "down"; }
  /// Such as "40% of normal".
  [[nodiscard]] std::string size() const;

  FRESHET_LAYOUT(Incident, 0, 838732, start_ms, end_ms, value, expected, roughness, slots, sign, state, side,
                 has_been_outage)
};

/// Such as "40% of normal", "3.2 times normal" or "12 above normal".
std::string size_text(double value, double normal);

}  // namespace freshet::traffic
