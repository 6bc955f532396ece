#include "stream/file/file_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stream/file/column_roles.hpp"
#include "stream/file/json_splitter.hpp"
#include "stream/input/decoder.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

std::vector<Column> sample_json(TextWindow& window, const FilePlan& plan) {
  constexpr int kSampledEvents = 20;
  constexpr std::size_t kMostMembers = 1000;
  Decoder decoder(plan.shape, plan.settings, &plan.traits);
  JsonSplitter splitter(window);
  std::vector<Column> columns;
  for (int events = 0; events < kSampledEvents && columns.size() < kMostMembers && splitter.next();) {
    const Fields* fields = decoder.locate({.value = splitter.value()});
    if (fields == nullptr) continue;
    ++events;
    for (const Value& member : decoder.members()) {
      auto column = std::ranges::find(columns, member.name, &Column::name);
      if (column == columns.end() && columns.size() == kMostMembers) break;
      if (column == columns.end()) column = columns.insert(column, {std::string(member.name)});
      // Where an envelope gives the time, take no samples, so that no field is guessed from its contents.
      if (Digits digits; !(*fields)[kTimeField].implied)
        column->samples.emplace_back(text_of(member, digits));
    }
  }
  return columns;
}

TableLayout lay_out_table(std::string_view head, const FilePlan& plan) {
  std::vector<FieldShape> wanted = unmapped_fields(plan.shape, plan.settings);
  // An extra's name, such as "skipped", may well be a cell of data, so it is no sign of a header.
  wanted.resize(kFirstExtraField);
  for (const Source& source : plan.settings.sources()) {
    if (source.in_body()) wanted.push_back({source.plain_name(), {}});
  }
  TableLayout table = find_table_layout(head, wanted, plan.settings.delimiter);
  if (!plan.settings.columns.empty()) {
    table.use_columns(plan.settings.columns);
  } else if (table.names_known == 0) {
    if (auto names = names_by_position(table.columns, plan.shape, plan.settings))
      table.use_columns(std::move(*names));
  }
  return table;
}

std::vector<Column> sample_table(const TableLayout& table) {
  std::vector<Column> columns;
  columns.reserve(table.columns.size());
  for (const std::string& name : table.columns) columns.push_back({name});
  for (const std::vector<std::string>& row : table.samples) {
    for (std::size_t i = 0; i < std::min(row.size(), columns.size()); ++i)
      columns[i].samples.push_back(row[i]);
  }
  return columns;
}

/// What the table lacks, in words; or nothing.
std::string lacking_column(const FilePlan& plan, const std::vector<std::size_t>& located) {
  const auto is_there = [&](const Source& source) {
    return source.from == Source::From::constant || source.from == Source::From::timestamp ||
           plan.table->column_named(source.plain_name()) != NameTable::kNone;
  };
  for (const Condition& condition : plan.settings.where) {
    if (!is_there(condition.source) && !condition.or_absent && !condition.negated) {
      return fmt::format("no column {}, which input.where names", excerpt(condition.source.spelling));
    }
  }
  const std::vector<FieldShape> fields = all_fields(plan.shape);
  const auto withdrawal = withdrawal_field(plan.shape);
  const auto is_whole = [&](const Join& join) { return std::ranges::all_of(join.parts, is_there); };
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::string& name = fields[field].name;
    const std::optional<Mapping>& mapping = plan.settings.fields[field];
    if (mapping && !mapping->empty() && std::ranges::none_of(*mapping, is_whole)) {
      const Source& lacking = *std::ranges::find_if_not(mapping->front().parts, is_there);
      return fmt::format("no column {}, which input.fields.{} names", excerpt(lacking.spelling), name);
    }
    if (field == kValueField && withdrawal && located[*withdrawal] != NameTable::kNone) continue;
    if (!mapping && located[field] == NameTable::kNone && !name.empty() && !fields[field].optional) {
      return fmt::format("no column for {0}; name it in input.fields.{0}", name);
    }
  }
  return "";
}

std::string value_column_name(const FilePlan& plan, const std::vector<std::size_t>& located) {
  if (located[kValueField] != NameTable::kNone) return plan.columns[located[kValueField]];
  const Mapping mapping = plan.settings.fields[kValueField].value_or(Mapping{});
  return !mapping.empty() && mapping[0].parts[0].in_body() ? mapping[0].parts[0].plain_name()
                                                           : std::string(kCountedKey);
}

}  // namespace

FilePlan plan_file(const std::string& path, const EventShape& shape, const InputSettings& settings) {
  FilePlan plan{InputFile(path), shape, settings};
  TextWindow window(plan.file, settings.encoding);
  if (!starts_like_json(window.view())) plan.table = lay_out_table(window.view(), plan);
  const std::vector<Column> columns = plan.table ? sample_table(*plan.table) : sample_json(window, plan);
  if (columns.empty()) return plan;
  for (const Column& column : columns) plan.columns.push_back(column.name);
  map_by_contents(columns, shape, plan.settings);

  const std::vector<std::size_t> located = FieldNames(shape, plan.settings).locate(plan.columns);
  if (shape.key.optional && !plan.settings.fields[kKeyField] && located[kKeyField] == NameTable::kNone) {
    plan.traits.default_key = value_column_name(plan, located);
  }
  if (!plan.table) return plan;
  plan.table->samples = {};
  const std::int64_t line = std::max<std::int64_t>(plan.table->header_line, 1);
  if (const std::string lacking = lacking_column(plan, located); !lacking.empty()) {
    window.fail(line, fmt::format("{}. The columns are {}; if that row is no header, set input.columns",
                                  lacking, excerpts(plan.columns)));
  }
  if (std::ranges::count(located, NameTable::kNone) == std::ssize(located) &&
      plan.settings.sources().empty()) {
    window.fail(line,
                fmt::format("no column has a usual name among {}; set input.fields, or input.columns if "
                            "that row is no header",
                            excerpts(plan.columns)));
  }
  return plan;
}

}  // namespace freshet::stream
