#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

/// What happened, in the fields that a kind's EventShape names. Ids are valid UTF-8 of 1 to 512 bytes.
struct Event {
  std::string_view key;                                     ///< The user or series.
  std::string_view item;                                    ///< Empty if the kind has none.
  double value = std::numeric_limits<double>::quiet_NaN();  ///< Finite, or NaN if the event has none.
  std::int64_t ts_ms = 0;     ///< When it happened: from the year 1 to a little after `now_ms`.
  std::int64_t now_ms = 0;    ///< The time stamped on its batch. Together these are a model's only clocks.
  std::string_view extras{};  ///< The kind's further fields, encoded. Empty if the event has none.
};

struct FieldShape {
  std::string name;  ///< In the canonical form. Empty if events have no such field.
  /// Other usual names, likeliest first, in lower case without separators.
  std::vector<std::string> aliases;
  bool optional = false;
};

/// The fields of a kind's events, besides `ts` and `event_id`.
/// A file without an optional key is one series, named after its value column.
struct EventShape {
  FieldShape key;
  FieldShape item;
  FieldShape value;
};

}  // namespace freshet
