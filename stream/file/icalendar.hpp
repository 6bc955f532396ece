#pragma once

#include <functional>

#include "stream/file/input_error.hpp"

namespace freshet::stream {

/// One time that an event takes place, in ISO 8601.
struct CalendarEvent {
  std::string name;
  std::string start;  ///< A day, a time in UTC, or a time in no zone.
  std::string end;    ///< The last day, or the time when it is over.
};

/// Visits each occurrence of the events in an iCalendar file (RFC 5545), up to ten years after `now_ms`. It
/// leaves out those that are cancelled or take no time. Returns false for any other kind of file.
/// Throws InputError.
bool read_icalendar(const std::string& path, const std::string& encoding, std::int64_t now_ms,
                    const std::function<void(const CalendarEvent&)>& visit);

}  // namespace freshet::stream
