#include <cctz/time_zone.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <cmath>

#include "daemon/cli/console.hpp"
#include "daemon/cli/descriptions.hpp"
#include "stream/file/icalendar.hpp"
#include "stream/file/named_rows.hpp"
#include "stream/input/time_reader.hpp"

namespace freshet::cli {
namespace {

struct Row {
  std::string name;
  std::string date;
  std::string end;
  std::string series;
  std::string place;    ///< For a message.
  int days_before = 0;  ///< Prophet's window.
  int days_after = 0;
};

/// As ISO 8601: a day stays a day, and a time without an offset stays one.
tl::expected<std::string, stream::TimeProblem> rewritten(const std::string& text,
                                                         const stream::TimeReader& reader) {
  if (text.empty()) return "";
  return reader.read({.type = stream::Value::Type::cell, .text = text}).map([&](std::int64_t ms) {
    constexpr std::int64_t kDayMs = 86'400'000;
    const auto written = stream::scan_time(text);
    const bool has_clock = text.find(':') != std::string::npos;
    const bool is_absolute = written ? written->offset_s.has_value() : !has_clock;
    const char* format = !has_clock && ms % kDayMs == 0 ? "%E4Y-%m-%d"
                         : is_absolute                  ? "%E4Y-%m-%dT%H:%M:%SZ"
                                                        : "%E4Y-%m-%dT%H:%M:%S";
    // A day keeps its date, whatever offset its midnight has.
    if (written && written->clock_ms == 0 && written->offset_s.value_or(0) != 0) {
      return cctz::format("%E4Y-%m-%dT%H:%M:%S%Ez",
                          cctz::time_point<std::chrono::milliseconds>(std::chrono::milliseconds(ms)),
                          cctz::fixed_time_zone(cctz::seconds(*written->offset_s)));
    }
    return cctz::format(format, cctz::time_point<std::chrono::milliseconds>(std::chrono::milliseconds(ms)),
                        cctz::utc_time_zone());
  });
}

tl::expected<std::vector<Row>, std::string> with_iso_dates(std::vector<Row> rows, const std::string& format) {
  const stream::TimeReader reader(format, "UTC");
  for (Row& row : rows) {
    for (std::string* text : {&row.date, &row.end}) {
      const auto iso = rewritten(*text, reader);
      if (!iso)
        return tl::unexpected(fmt::format("{}: '{}' {}", row.place, *text, stream::explain(iso.error())));
      *text = *iso;
    }
  }
  return rows;
}

enum Column : std::uint8_t { kDate, kName, kEnd, kSeries, kStartTime, kEndTime, kAllDay, kLower, kUpper };

/// Beside an entry's own fields, those that calendar programs and Prophet have.
std::vector<FieldShape> columns_of(const engine::ModelSpec& spec) {
  auto columns = spec.kind->descriptions.value().fields;
  std::erase(columns[kDate].aliases, "starttime");
  std::erase(columns[kEnd].aliases, "endtime");
  columns[kDate].optional = true;
  for (const char* name : {"start_time", "end_time", "all_day_event", "lower_window", "upper_window"})
    columns.push_back({name, {}, true});
  return columns;
}

Row row_of(std::span<const std::string_view> cells, std::string place) {
  constexpr int kWidestWindow = 366;
  const auto cell = [&](Column column) { return boost::trim_copy(std::string(cells[column])); };
  const auto at_time = [&](const std::string& day, const std::string& time) {
    const bool has_date = time.size() > std::string_view("12:00:00 PM").size() || time.find(':') > 2;
    return time.empty() || boost::iequals(cell(kAllDay), "true") ? day : has_date ? time : day + " " + time;
  };
  const auto days = [&](Column column, int sign) {
    double count = 0;
    if (!cell(column).empty() && (!boost::conversion::try_lexical_convert(cell(column), count) ||
                                  std::isnan(count) || sign * count < 0 || sign * count > kWidestWindow))
      throw std::runtime_error(fmt::format("{}: '{}' is no window: expected from 0 to {} days", place,
                                           cell(column), sign * kWidestWindow));
    return static_cast<int>(sign * count);
  };
  const std::string end = cell(kEnd).empty() && !cell(kEndTime).empty() ? cell(kDate) : cell(kEnd);
  Row row{cell(kName),
          at_time(cell(kDate), cell(kStartTime)),
          at_time(end, cell(kEndTime)),
          cell(kSeries),
          place,
          days(kLower, -1),
          days(kUpper, 1)};
  if (row.date.empty()) throw std::runtime_error(place + ": date is missing");
  return row;
}

/// As in Prophet, each day of a window has an effect of its own.
void add_windows(std::vector<Row>& rows) {
  for (std::size_t i = 0, count = rows.size(); i < count; ++i) {
    const Row row = rows[i];
    if (row.days_before + row.days_after == 0) continue;
    if (!row.end.empty()) throw std::runtime_error(row.place + ": only a single day can have a window");
    cctz::time_point<cctz::seconds> day;
    cctz::parse("%E4Y-%m-%d", row.date.substr(0, row.date.find('T')), cctz::utc_time_zone(), &day);
    for (int offset = -row.days_before; offset <= row.days_after; ++offset) {
      if (offset == 0) continue;
      rows.push_back({fmt::format("{} {:+}", row.name, offset),
                      cctz::format("%E4Y-%m-%d", day + std::chrono::days(offset), cctz::utc_time_zone()), "",
                      row.series, row.place});
    }
  }
}

std::vector<Row> read_table(const std::string& path, const engine::ModelSpec& spec) {
  std::vector<Row> rows;
  stream::read_named_rows(path, columns_of(spec), spec.input.encoding,
                          [&](std::span<const std::string_view> cells, std::int64_t line) {
                            rows.push_back(row_of(cells, fmt::format("{}, line {}", path, line)));
                          });
  const auto usual = with_iso_dates(rows, "");
  if (usual) return *usual;
  if (const auto as_set = with_iso_dates(rows, spec.input.time_format)) return *as_set;
  // One date such as 25/12/2026 settles the order for all.
  const auto day_first = with_iso_dates(rows, std::string(stream::kDayFirst));
  const auto month_first = with_iso_dates(rows, std::string(stream::kMonthFirst));
  if (day_first.has_value() == month_first.has_value()) throw std::runtime_error(usual.error());
  return day_first ? *day_first : *month_first;
}

}  // namespace

Descriptions read_calendar(const std::string& path, const engine::ModelSpec& spec) {
  Descriptions entries(spec, "calendar");
  std::vector<Row> rows;
  const bool is_icalendar = stream::read_icalendar(
      path, spec.input.encoding, engine::wall_clock_ms(), [&](const stream::CalendarEvent& event) {
        rows.push_back({event.name, event.start, event.end, "",
                        fmt::format("{}, '{}' on {}", path, event.name, event.start)});
      });
  if (!is_icalendar) rows = read_table(path, spec);
  add_windows(rows);
  for (const Row& row : rows) {
    Json body{{"name", row.name}, {"date", row.date}};
    if (!row.end.empty()) body["end"] = row.end;
    if (!row.series.empty()) body["series"] = row.series;
    try {
      const std::string id = spec.kind->descriptions.value().id_of(body);
      entries.add(id, std::move(body));
    } catch (const BadRequest& error) {
      throw std::runtime_error(fmt::format("{}: {}", row.place, error.what()));
    }
  }
  if (rows.empty()) throw std::runtime_error(path + " has no named day");
  return entries;
}

void run_calendar(const Settings& settings, const Arguments& arguments) {
  const Descriptions entries = read_calendar(arguments.calendar, *settings.model(arguments.model));
  entries.send(settings, arguments);
  print_line(fmt::format("{} named days sent", entries.size()));
}

}  // namespace freshet::cli
