#pragma once

#include <string_view>

#include "online_models/traffic/time/zone.hpp"

namespace freshet::traffic {

/// A day or a moment in a request.
struct WrittenTime {
  /// Reads ISO 8601 or Unix milliseconds. A day, and a time with no offset, lie in `zone`. Throws BadRequest,
  /// which names `field`.
  static WrittenTime read(const std::string& text, std::string_view field, const Zone& zone);

  std::int64_t start_ms;
  std::int64_t end_ms;  ///< The same, unless it is a day.
  bool has_offset = false;

  [[nodiscard]] bool is_day() const { return end_ms != start_ms; }
};

}  // namespace freshet::traffic
