#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::stream {

constexpr std::size_t kMaxIdBytes = 512;
constexpr std::size_t kMaxEventBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxEventDepth = 64;

struct FieldShape {
  std::string name;  ///< In the canonical form. Empty if events have no such field.
  /// Other usual names, likeliest first, in lower case without separators.
  std::vector<std::string> aliases;
  bool optional = false;
};

/// The fields to look for besides `ts` and `event_id`: two ids and a number.
/// A file without an optional key is one series, named after its value column.
struct EventShape {
  FieldShape key;
  FieldShape item;
  FieldShape value;
};

/// Positions in the arrays that hold something for each field.
enum Field : std::size_t { kKeyField, kItemField, kValueField, kTimeField, kEventIdField, kFieldCount };

/// What one record or row turned out to be. Its views last until the next is read.
struct Reading {
  enum class Verdict { event, skipped, rejected };
  Verdict verdict = Verdict::event;

  std::string_view key;  ///< Ids are valid UTF-8, of 1 to kMaxIdBytes.
  std::string_view item;
  std::string_view event_id;
  double value = std::numeric_limits<double>::quiet_NaN();  ///< Finite, or NaN if there is none.
  std::int64_t ts_ms = 0;                                   ///< In the years 1 to 9999.

  /// Why it is not an event: a literal such as "json" or "where", fit for a metric label.
  std::string_view cause;
  /// The same for a person, in valid UTF-8: the field, the value and what would help.
  std::string_view reason;
};

}  // namespace freshet::stream
