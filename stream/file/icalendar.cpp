#include "stream/file/icalendar.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <libical/ical.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <set>

#include "stream/file/text_window.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

constexpr std::size_t kMostOccurrences = 100'000;
constexpr std::time_t kDaySeconds = 86'400;

using Components = std::vector<icalcomponent*>;

void collect_events(icalcomponent* parent, Components& events) {
  for (icalcomponent* child = icalcomponent_get_first_component(parent, ICAL_ANY_COMPONENT); child != nullptr;
       child = icalcomponent_get_next_component(parent, ICAL_ANY_COMPONENT)) {
    if (icalcomponent_isa(child) == ICAL_VEVENT_COMPONENT) events.push_back(child);
    if (icalcomponent_isa(child) == ICAL_VCALENDAR_COMPONENT &&
        icalcomponent_isa(parent) == ICAL_XROOT_COMPONENT)
      collect_events(child, events);
  }
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::time_t seconds_of(icaltimetype time) { return icaltime_as_timet_with_zone(time, time.zone); }

/// What is wrong with an event, or nothing.
std::string fault_of(icalcomponent* event, const std::string& name) {
  if (!is_utf8(name))
    return "has a SUMMARY that is not UTF-8; set the file's encoding, for example to windows-1252";
  if (name.empty()) return "has no SUMMARY";
  const icaltimetype start = icalcomponent_get_dtstart(event);
  if (icaltime_is_null_time(start) != 0) return "has no DTSTART that can be read";
  icalproperty* written = icalcomponent_get_first_property(event, ICAL_DTSTART_PROPERTY);
  if (icalparameter* zone = icalproperty_get_first_parameter(written, ICAL_TZID_PARAMETER);
      zone != nullptr && start.is_date == 0 && start.zone == nullptr)
    return fmt::format("is in the zone {}, which the file does not define",
                       excerpt(text_or_empty(icalparameter_get_tzid(zone))));
  for (icalproperty* error = icalcomponent_get_first_property(event, ICAL_XLICERROR_PROPERTY);
       error != nullptr; error = icalcomponent_get_next_property(event, ICAL_XLICERROR_PROPERTY)) {
    // Others, such as an empty DESCRIPTION, do not change when it is.
    const std::string problem = text_or_empty(icalproperty_get_xlicerror(error));
    for (const char* property : {"DTEND", "DURATION", "RRULE", "RDATE", "EXDATE"}) {
      if (problem.find(property) != std::string::npos)
        return fmt::format("has a {} that cannot be read", property);
    }
  }
  for (icalproperty* rule = icalcomponent_get_first_property(event, ICAL_RRULE_PROPERTY); rule != nullptr;
       rule = icalcomponent_get_next_property(event, ICAL_RRULE_PROPERTY)) {
    const icalrecurrencetype every = icalproperty_get_rrule(rule);
    if (every.freq < ICAL_DAILY_RECURRENCE || every.by_minute[1] != ICAL_RECURRENCE_ARRAY_MAX ||
        every.by_second[1] != ICAL_RECURRENCE_ARRAY_MAX || every.by_hour[1] != ICAL_RECURRENCE_ARRAY_MAX)
      return "recurs more often than daily, which is a season and no named day";
  }
  return "";
}

using Starts = std::set<std::time_t>;

Starts occurrences_of(icalcomponent* event, std::time_t until) {
  Starts starts;
  const icaltimezone* utc = icaltimezone_get_utc_timezone();
  const std::time_t first =
      std::max<std::time_t>(seconds_of(icalcomponent_get_dtstart(event)) - 2 * kDaySeconds, 0);
  icalcomponent_foreach_recurrence(
      event, icaltime_from_timet_with_zone(first, 0, utc), icaltime_from_timet_with_zone(until, 0, utc),
      [](icalcomponent*, icaltime_span* span, void* found) {
        static_cast<Starts*>(found)->insert(span->start);
      },
      &starts);
  // libical compares these without their zones.
  for (icalproperty* left_out = icalcomponent_get_first_property(event, ICAL_EXDATE_PROPERTY);
       left_out != nullptr; left_out = icalcomponent_get_next_property(event, ICAL_EXDATE_PROPERTY))
    starts.erase(seconds_of(icalproperty_get_datetime_with_component(left_out, event)));
  return starts;
}

CalendarEvent written_as(std::string name, icaltimetype first, std::time_t start, std::time_t end) {
  const auto text = [](const char* format, std::time_t seconds) {
    return cctz::format(format, cctz::time_point<cctz::seconds>(cctz::seconds(seconds)),
                        cctz::utc_time_zone());
  };
  // DTEND is the day after the last.
  if (first.is_date != 0)
    return {std::move(name), text("%E4Y-%m-%d", start),
            end - start > kDaySeconds ? text("%E4Y-%m-%d", end - 1) : ""};
  const char* format = first.zone != nullptr ? "%E4Y-%m-%dT%H:%M:%SZ" : "%E4Y-%m-%dT%H:%M:%S";
  return {std::move(name), text(format, start), text(format, end)};
}

}  // namespace

bool read_icalendar(const std::string& path, const std::string& encoding, std::int64_t now_ms,
                    const std::function<void(const CalendarEvent&)>& visit) {
  const InputFile file(path);
  TextWindow window(file, encoding);
  const std::string_view opening =
      window.view().substr(std::min(window.view().find_first_not_of(" \r\n"), window.view().size()));
  if (!boost::istarts_with(opening, "BEGIN:VCALENDAR")) return false;
  while (!window.complete()) window.extend(1);
  const std::string text = boost::trim_copy(std::string(window.view()));
  const std::unique_ptr<icalcomponent, void (*)(icalcomponent*)> calendar(
      icalparser_parse_string(text.c_str()), icalcomponent_free);
  if (!calendar || !boost::iends_with(text, "END:VCALENDAR"))
    throw InputError(fmt::format("{}: the calendar is cut short", path));

  Components events;
  collect_events(calendar.get(), events);
  // An occurrence that was moved or cancelled is an event of its own, which names the one that it replaces.
  std::set<std::pair<std::string, std::time_t>> replaced;
  for (icalcomponent* event : events) {
    if (icalproperty* time = icalcomponent_get_first_property(event, ICAL_RECURRENCEID_PROPERTY))
      replaced.emplace(text_or_empty(icalcomponent_get_uid(event)),
                       seconds_of(icalproperty_get_datetime_with_component(time, event)));
  }
  std::size_t count = 0;
  for (std::size_t number = 1; icalcomponent * event : events) {
    const std::string name = boost::trim_copy(text_or_empty(icalcomponent_get_summary(event)));
    const std::string which = name.empty() || !is_utf8(name) ? fmt::format("event number {}", number)
                                                             : "the event " + excerpt(name);
    ++number;
    if (icalcomponent_get_status(event) == ICAL_STATUS_CANCELLED) continue;
    if (const std::string fault = fault_of(event, name); !fault.empty())
      throw InputError(fmt::format("{}: {} {}", path, which, fault));
    const icaltimetype first = icalcomponent_get_dtstart(event);
    const bool replaces = icaltime_is_null_time(icalcomponent_get_recurrenceid(event)) == 0;
    const std::time_t seconds = icaldurationtype_as_int(icalcomponent_get_duration(event));
    for (const std::time_t start : occurrences_of(event, now_ms / 1000 + 3653 * kDaySeconds)) {
      if ((first.is_date == 0 && seconds <= 0) ||
          (!replaces && replaced.contains({text_or_empty(icalcomponent_get_uid(event)), start})))
        continue;
      if (++count > kMostOccurrences)
        throw InputError(fmt::format("{}: its events take place over {} times", path, kMostOccurrences));
      visit(written_as(name, first, start, start + seconds));
    }
  }
  return true;
}

}  // namespace freshet::stream
