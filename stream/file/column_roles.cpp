#include "stream/file/column_roles.hpp"

#include <algorithm>
#include <set>

#include "stream/input/name_table.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"
#include "stream/input/time_reader.hpp"

namespace freshet::stream {
namespace {

bool is_a_time(const std::string& text, const TimeReader& times) {
  const TimeReader::Result time = times.read({.type = Value::Type::cell, .text = text});
  return time || time.error() >= TimeProblem::needs_day_first;
}

bool holds_times(const Column& column, const TimeReader& times) {
  const std::string name = folded(column.name);
  const bool named_so = name.find("date") != std::string::npos || name.find("time") != std::string::npos ||
                        column.name.ends_with("_at") || column.name.ends_with("At") ||
                        column.name.ends_with("_ts");
  return std::ranges::any_of(column.samples, [&](const std::string& text) {
    if (is_number(text)) return named_so && is_a_time(text, times);
    // One in an unknown form, such as 3/1/24, is taken too: it is then rejected rather than passed over.
    const auto separators =
        std::ranges::count_if(text, [](char c) { return c == '/' || c == '-' || c == '.'; });
    return is_a_time(text, times) || (named_so && separators >= 2 && is_digit(text.front()));
  });
}

std::vector<const Column*> unused_columns(const std::vector<Column>& columns,
                                          const std::vector<std::size_t>& located,
                                          const InputSettings& settings) {
  std::set<std::string> mentioned;
  for (const Source& source : settings.sources()) mentioned.insert(folded(source.plain_name()));
  std::vector<const Column*> unused;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::count(located, i) == 0 && !mentioned.contains(folded(columns[i].name))) {
      unused.push_back(&columns[i]);
    }
  }
  return unused;
}

}  // namespace

std::optional<std::vector<std::string>> names_by_position(const std::vector<std::string>& cells,
                                                          const EventShape& shape,
                                                          const InputSettings& settings) {
  using Orders = std::vector<std::vector<Field>>;
  const Orders orders = shape.item.name.empty()    ? Orders{{kKeyField, kTimeField, kValueField},
                                                            {kKeyField, kValueField, kTimeField},
                                                            {kTimeField, kValueField}}
                        : shape.value.name.empty() ? Orders{{kKeyField, kItemField, kTimeField}}
                                                   : Orders{{kKeyField, kItemField, kValueField, kTimeField},
                                                            {kKeyField, kItemField, kValueField}};
  const TimeReader times(settings.time_format, settings.time_zone);
  const auto fits = [&](const std::vector<Field>& order) {
    return std::ranges::equal(order, cells, [&](Field field, const std::string& cell) {
      return field == kTimeField ? is_a_time(cell, times) : field != kValueField || is_number(cell);
    });
  };
  if (std::ranges::count_if(orders, fits) != 1) return std::nullopt;
  const std::vector<FieldShape> fields = all_fields(shape);
  std::vector<std::string> names;
  for (const Field field : *std::ranges::find_if(orders, fits)) names.push_back(fields[field].name);
  return names;
}

void map_by_contents(const std::vector<Column>& columns, const EventShape& shape, InputSettings& settings) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  const std::vector<std::size_t> located = FieldNames(shape, settings).locate(names);
  const auto lacks = [&](Field field) {
    return !settings.fields[field] && located[field] == NameTable::kNone;
  };
  std::vector<const Column*> unused = unused_columns(columns, located, settings);

  const TimeReader times(settings.time_format, settings.time_zone);
  const auto dates =
      std::ranges::find_if(unused, [&](const Column* each) { return holds_times(*each, times); });
  if (dates != unused.end() && !settings.fields[kTimeField]) {
    const Source date = Source::named((*dates)->name);
    const auto is_clock = [](const std::string& text) { return text.find(':') <= 2; };
    if (lacks(kTimeField)) {
      settings.fields[kTimeField] = mapping_to(date);
    } else if (const Column& time = columns[located[kTimeField]];
               std::ranges::any_of(time.samples, is_clock)) {
      settings.fields[kTimeField] = Mapping{{{date, Source::named(time.name)}, " "}};
    }
    if (settings.fields[kTimeField]) unused.erase(dates);
  }

  // A column without a name is a row number, or the trace of a delimiter at the end.
  std::erase_if(unused, [](const Column* each) { return each->name.empty(); });
  if (shape.item.name.empty() && !shape.value.name.empty() && lacks(kValueField) && unused.size() == 1 &&
      std::ranges::any_of(unused[0]->samples, is_number)) {
    settings.fields[kValueField] = mapping_to(Source::named(unused[0]->name));
  }
}

}  // namespace freshet::stream
