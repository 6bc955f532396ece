#include "daemon/engine/spec/input_block.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/time_reader.hpp"
#include "stream/input/transcoder.hpp"

namespace freshet::engine {
namespace {

using stream::Condition;
using stream::Join;
using stream::Mapping;

std::string_view default_separator(std::size_t field) { return field == stream::kTimeField ? " " : " - "; }

/// A lone value counts as a list of one.
Json as_list(const Json& given) { return given.is_array() ? given : Json::array({given}); }

/// A text, number or flag as the reader would spell it.
std::string scalar_text(const Json& scalar) {
  if (scalar.is_string()) return scalar.get<std::string>();
  if (!scalar.is_number_float()) return scalar.dump();
  stream::Digits digits;
  return std::string(
      stream::text_of({.type = stream::Value::Type::real, .real = scalar.get<double>()}, digits));
}

stream::Source read_spelled_source(const std::string& spelling, const std::string& path) {
  auto source = stream::Source::parse(spelling);
  if (!source) throw SettingsError(fmt::format("{}: '{}': {}", path, spelling, source.error()));
  return std::move(*source);
}

stream::Source read_source(const Json& given, const std::string& path) {
  if (given.is_string()) return read_spelled_source(given.get<std::string>(), path);
  if (!given.is_object()) {
    throw SettingsError(fmt::format(
        R"({}: expected a name, a JSON Pointer, @key, @timestamp, @header.NAME, {{"constant": ...}} or {{"join": [...]}}, got {})",
        path, given.type_name()));
  }
  SettingsReader reader(given, path);
  const Json constant = reader.any("constant");
  reader.finish();
  if (constant.is_null() || constant.is_structured() || scalar_text(constant).empty()) {
    reader.fail("constant", "expected a text or a number");
  }
  return {stream::Source::From::constant, scalar_text(constant)};
}

Join read_join(const Json& given, const std::string& path, std::size_t field) {
  if (!given.is_object() || given.contains("constant")) return {{read_source(given, path)}};
  SettingsReader reader(given, path);
  Join join{{}, reader.text("separator", default_separator(field))};
  reader.any("constant");
  const Json parts = reader.any("join");
  reader.finish();
  if (!parts.is_array() || parts.empty()) reader.fail("join", "expected a list of sources");
  for (const Json& part : parts) join.parts.push_back(read_source(part, reader.path_of("join")));
  return join;
}

void read_fields(SettingsReader reader, const EventShape& shape, stream::InputSettings& input) {
  const std::vector<FieldShape> fields = stream::all_fields(shape);
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::string& name = fields[field].name;
    if (name.empty() || reader.any(name).is_null()) continue;
    Mapping& mapping = input.fields[field].emplace();
    for (const Json& each : as_list(reader.any(name)))
      mapping.push_back(read_join(each, reader.path_of(name), field));
    if (mapping.empty() && (field == stream::kKeyField || !fields[field].optional)) {
      reader.fail(name, "every event needs this field, so the list cannot be empty");
    }
  }
  reader.finish();
}

Condition read_condition(const std::string& source, const Json& given, const std::string& path) {
  Condition condition{read_spelled_source(source, path)};
  condition.negated = given.is_object() && given.size() == 1 && given.contains("not");
  const Json values = as_list(condition.negated ? given.at("not") : given);
  if (values.empty() || std::ranges::any_of(values, &Json::is_structured)) {
    throw SettingsError(
        fmt::format(R"({}: '{}': expected a value, a list of values or {{"not": ...}})", path, source));
  }
  for (const Json& value : values) {
    condition.or_absent |= value.is_null();
    if (!value.is_null()) condition.values.push_back(scalar_text(value));
  }
  return condition;
}

void read_notation(SettingsReader& reader, stream::InputSettings& input) {
  const auto tried = [&](std::string_view key, std::string_view fallback, auto use) {
    std::string text = reader.text(key, fallback);
    try {
      use(text);
    } catch (const std::invalid_argument& problem) {
      reader.fail(key, problem.what());
    }
    return text;
  };
  input.time_format =
      tried("time_format", "", [](const std::string& format) { stream::TimeReader(format, "UTC"); });
  input.time_zone =
      tried("time_zone", input.time_zone, [](const std::string& zone) { stream::TimeReader("", zone); });
  input.encoding = tried("encoding", input.encoding, stream::Transcoder::from);

  const std::string mark = reader.text("decimal_mark", "");
  if (!mark.empty() && mark != "." && mark != ",") reader.fail("decimal_mark", R"(expected "." or ",")");
  input.decimal_mark = mark.empty() ? '\0' : mark.front();
  input.delimiter = reader.text("delimiter", "");
  if (input.delimiter == "\\t") input.delimiter = "\t";  // As it comes from a shell.
  if (input.delimiter.find_first_of("\"\r\n") != std::string::npos) {
    reader.fail("delimiter", "cannot hold a quote or a line end");
  }
  input.columns = reader.texts("columns", {});
}

Json lone_or_list(const Json& list) { return list.size() == 1 ? list.front() : list; }

Json write_mapping(const Mapping& mapping, std::size_t field) {
  Json alternatives = Json::array();
  for (const Join& join : mapping) {
    Json parts = Json::array();
    for (const stream::Source& part : join.parts) {
      parts.push_back(part.from == stream::Source::From::constant ? Json{{"constant", part.spelling}}
                                                                  : Json(part.spelling));
    }
    alternatives.push_back(parts.size() == 1 ? parts.front() : Json{{"join", parts}});
    if (parts.size() > 1 && join.separator != default_separator(field))
      alternatives.back()["separator"] = join.separator;
  }
  return lone_or_list(alternatives);
}

}  // namespace

stream::InputSettings read_input_block(const Json& block, const std::string& path, const EventShape& shape) {
  SettingsReader reader(block, path);
  stream::InputSettings input;
  const SettingsReader where(reader.any("where"), reader.path_of("where"));
  for (const auto& condition : where.resolved().items()) {
    input.where.push_back(read_condition(condition.key(), condition.value(), reader.path_of("where")));
  }
  read_fields(SettingsReader(reader.any("fields"), reader.path_of("fields")), shape, input);
  read_notation(reader, input);
  reader.finish();
  return input;
}

Json write_input_block(const stream::InputSettings& input, const EventShape& shape) {
  Json block = Json::object();
  for (const Condition& condition : input.where) {
    Json values = condition.values;
    if (condition.or_absent) values.push_back(nullptr);
    block["where"][condition.source.spelling] =
        condition.negated ? Json{{"not", lone_or_list(values)}} : lone_or_list(values);
  }
  const std::vector<FieldShape> fields = stream::all_fields(shape);
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (input.fields[field]) block["fields"][fields[field].name] = write_mapping(*input.fields[field], field);
  }
  const stream::InputSettings defaults;
  if (input.time_format != defaults.time_format) block["time_format"] = input.time_format;
  if (input.time_zone != defaults.time_zone) block["time_zone"] = input.time_zone;
  if (input.encoding != defaults.encoding) block["encoding"] = input.encoding;
  if (input.decimal_mark != defaults.decimal_mark) block["decimal_mark"] = std::string(1, input.decimal_mark);
  if (input.delimiter != defaults.delimiter) block["delimiter"] = input.delimiter;
  if (input.columns != defaults.columns) block["columns"] = input.columns;
  return block;
}

}  // namespace freshet::engine
