#include "stream/file/icalendar.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <libical/ical.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>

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

/// Each occurrence's start and end.
using Occurrences = std::map<std::time_t, std::time_t>;

/// A property's time in the zone that it names, which libical leaves out of some.
icaltimetype zoned(icaltimetype time, icalproperty* property, icalcomponent* event) {
  icalparameter* name = icalproperty_get_first_parameter(property, ICAL_TZID_PARAMETER);
  if (name == nullptr || time.is_date != 0 || icaltime_is_utc(time) != 0) return time;
  time.zone = icalcomponent_get_timezone(icalcomponent_get_parent(event), icalparameter_get_tzid(name));
  if (time.zone == nullptr) time.zone = icaltimezone_get_builtin_timezone(icalparameter_get_tzid(name));
  return time;
}

/// Where either is a whole day, they are matched by their dates.
void leave_out(Occurrences& occurrences, icaltimetype first, icaltimetype time) {
  if (first.is_date == 0 && time.is_date == 0) return void(occurrences.erase(seconds_of(time)));
  icaltimetype day = first;
  std::tie(day.year, day.month, day.day) = std::tie(time.year, time.month, time.day);
  occurrences.erase(seconds_of(day));
}

Occurrences occurrences_of(icalcomponent* event, std::time_t until) {
  const icaltimetype first = icalcomponent_get_dtstart(event);
  const bool has_end = icalcomponent_get_first_property(event, ICAL_DTEND_PROPERTY) != nullptr;
  const std::time_t seconds = has_end ? seconds_of(icalcomponent_get_dtend(event)) - seconds_of(first)
                                      : icaldurationtype_as_int(icalcomponent_get_duration(event));
  Occurrences occurrences;
  // libical would drop the zones and the periods of these.
  while (icalproperty* property = icalcomponent_get_first_property(event, ICAL_RDATE_PROPERTY)) {
    const auto [time, period] = icalproperty_get_rdate(property);
    const bool is_period = icaltime_is_null_time(time) != 0;
    const std::time_t start = seconds_of(zoned(is_period ? period.start : time, property, event));
    occurrences[start] = !is_period ? start + seconds
                         : icaltime_is_null_time(period.end) != 0
                             ? start + icaldurationtype_as_int(period.duration)
                             : seconds_of(zoned(period.end, property, event));
    icalcomponent_remove_property(event, property);
    icalproperty_free(property);
  }
  std::vector<std::time_t> starts;
  const icaltimezone* utc = icaltimezone_get_utc_timezone();
  const std::time_t from = std::max<std::time_t>(seconds_of(first) - 2 * kDaySeconds, 0);
  icalcomponent_foreach_recurrence(
      event, icaltime_from_timet_with_zone(from, 0, utc), icaltime_from_timet_with_zone(until, 0, utc),
      [](icalcomponent*, icaltime_span* span, void* found) {
        static_cast<std::vector<std::time_t>*>(found)->push_back(span->start);
      },
      &starts);
  for (const std::time_t start : starts) occurrences.emplace(start, start + seconds);
  // And it compares these without their zones.
  for (icalproperty* left_out = icalcomponent_get_first_property(event, ICAL_EXDATE_PROPERTY);
       left_out != nullptr; left_out = icalcomponent_get_next_property(event, ICAL_EXDATE_PROPERTY))
    leave_out(occurrences, first, icalproperty_get_datetime_with_component(left_out, event));
  return occurrences;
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
  std::map<std::string, std::vector<icaltimetype>> replaced;
  for (icalcomponent* event : events) {
    icalproperty* time = icalcomponent_get_first_property(event, ICAL_RECURRENCEID_PROPERTY);
    if (time == nullptr) continue;
    if (icalproperty_get_first_parameter(time, ICAL_RANGE_PARAMETER) != nullptr)
      throw InputError(fmt::format(
          "{}: an event changes all later occurrences (RANGE=THISANDFUTURE); split its series in two", path));
    replaced[text_or_empty(icalcomponent_get_uid(event))].push_back(
        icalproperty_get_datetime_with_component(time, event));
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
    Occurrences occurrences = occurrences_of(event, now_ms / 1000 + 3653 * kDaySeconds);
    if (icaltime_is_null_time(icalcomponent_get_recurrenceid(event)) != 0) {
      for (const icaltimetype time : replaced[text_or_empty(icalcomponent_get_uid(event))])
        leave_out(occurrences, first, time);
    }
    for (const auto& [start, end] : occurrences) {
      if (first.is_date == 0 && end <= start) continue;
      if (++count > kMostOccurrences)
        throw InputError(fmt::format("{}: its events take place over {} times", path, kMostOccurrences));
      visit(written_as(name, first, start, end));
    }
  }
  return true;
}

}  // namespace freshet::stream
