#pragma once

#include <string_view>

#include "common/extras.hpp"

namespace freshet::stream {

constexpr std::size_t kMaxIdBytes = 512;
constexpr std::size_t kMaxEventBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxEventDepth = 64;

/// Positions in the arrays that hold something for each field. A shape's extras come last, in order.
enum Field : std::size_t { kKeyField, kItemField, kValueField, kTimeField, kEventIdField, kFirstExtraField };
constexpr std::size_t kMaxFields = kFirstExtraField + kMaxExtras;

/// What one record or row turned out to be. Its views last until the next is read.
/// An event's `ts_ms` lies in the years 1 to 9999, and its `now_ms` is left for whoever learns it.
/// A rejected record keeps its `key`, if that was read and is a valid id, and no other field.
struct Reading : Event {
  enum class Verdict { event, skipped, rejected };
  Verdict verdict = Verdict::event;
  std::string_view event_id{};

  /// Why it is not an event: a literal such as "json" or "where", fit for a metric label.
  std::string_view cause{};
  /// The same for a person, in valid UTF-8: the field, the value and what would help.
  std::string_view reason{};
};

}  // namespace freshet::stream
