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
  std::string_view extras{};  ///< The kind's extra fields, as in extras.hpp. Empty if the event has none.
};

struct FieldShape {
  std::string name;  ///< In the canonical form. Empty if events have no such field.
  /// Other usual names, likeliest first, in lower case without separators.
  std::vector<std::string> aliases;
  bool optional = false;
};

enum class ExtraType : std::uint8_t { text, number, flag };

/// A field beyond the key, item and value. A text follows the rules for ids, and a number is finite.
struct ExtraShape {
  std::string name;
  ExtraType type;
  std::vector<std::string> aliases{};  ///< As in FieldShape.
  bool optional = true;
  bool whole = false;  ///< Otherwise an array stands for its first element.
};

/// The fields of a kind's events, besides `ts` and `event_id`.
/// A file without an optional key is one series, named after its value column.
struct EventShape {
  FieldShape key;
  FieldShape item;
  FieldShape value;
  /// Stored events know these by position: append new ones, and never remove, reorder or retype any.
  std::vector<ExtraShape> extras{};
  /// The flag among them, if any, that takes an earlier event back. Such an event needs no value, and a
  /// change feed's delete is one.
  std::string withdrawal{};
};

}  // namespace freshet
