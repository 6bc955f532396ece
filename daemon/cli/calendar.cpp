#include <cctz/time_zone.h>

#include <boost/algorithm/string/trim.hpp>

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
  std::string place;  ///< For a message.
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

std::vector<Row> read_table(const std::string& path, const engine::ModelSpec& spec) {
  std::vector<Row> rows;
  stream::read_named_rows(
      path, spec.kind->descriptions.value().fields, spec.input.encoding,
      [&](std::span<const std::string_view> cells, std::int64_t line) {
        const auto cell = [&](std::size_t column) { return boost::trim_copy(std::string(cells[column])); };
        rows.push_back({cell(1), cell(0), cell(2), cell(3), fmt::format("{}, line {}", path, line)});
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
