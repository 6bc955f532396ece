#include "stream/input/envelope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "stream/input/base64.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"
#include "stream/input/time_reader.hpp"

namespace freshet::stream {
namespace {

using Element = simdjson::dom::element;
using Lookup = simdjson::simdjson_result<Element>;

Value value_if_found(Lookup lookup, std::string_view name = {}) {
  Element element;
  return std::move(lookup).get(element) == simdjson::SUCCESS ? value_of(element, name) : Value{};
}

Value member_by_name(simdjson::dom::object object, std::string_view name) {
  if (const Value exact = value_if_found(object[name], name); exact.type != Value::Type::absent) return exact;
  const std::string wanted = folded(name);
  for (const auto [key, element] : object) {
    if (folded(key) == wanted) return value_of(element, key);
  }
  return {};
}

std::optional<Element> schema_of_member(std::optional<Element> schema, std::string_view name) {
  simdjson::dom::array members;
  if (!schema || (*schema)["fields"].get(members) != simdjson::SUCCESS) return std::nullopt;
  for (const Element member : members) {
    if (value_if_found(member["field"]).text == name) return member;
  }
  return std::nullopt;
}

/// Java's BigInteger: big-endian two's complement. 128 bits hold the 38 digits that databases allow.
std::optional<__int128> integer_from_base64(std::string_view base64) {
  const std::string bytes = from_base64(base64).value_or("");
  if (bytes.empty() || bytes.size() > sizeof(__int128)) return std::nullopt;
  __int128 number = static_cast<std::uint8_t>(bytes.front()) < 0x80 ? 0 : -1;
  for (const char byte : bytes) number = number * 256 + static_cast<std::uint8_t>(byte);
  return number;
}

/// An envelope's time has its own form, whatever `time_format` says of the event's.
Value as_implied_time(Value time) {
  static const TimeReader usual("", "UTC");
  time.implied = true;
  if (const TimeReader::Result ms = usual.read(time)) {
    time.type = Value::Type::instant;
    time.integer = *ms;
  }
  return time;
}

}  // namespace

bool Envelope::is_marker(std::string_view member) {
  return member == "payload" || member == "op" || member == "specversion" || member == "__deleted";
}

void Envelope::reset(simdjson::dom::object root) {
  layers_[0] = root;
  depth_ = 1;
  schema_.reset();
  deletion_ = has_deleted_row_ = opaque_ = false;
  time_.type = Value::Type::absent;
  cloud_id_ = {};
  if (!decimals_.empty()) decimals_.clear();
}

void Envelope::unwrap() {
  while (depth_ < layers_.size() && (unwrap_connect() || unwrap_debezium() || unwrap_cloud_event())) {
  }
  // Debezium's ExtractNewRecordState leaves the row alone, with this mark.
  if (value_if_found(event()["__deleted"]).text == "true") deletion_ = has_deleted_row_ = true;
}

bool Envelope::enter(std::string_view member) {
  simdjson::dom::object inner;
  if (event()[member].get(inner) != simdjson::SUCCESS) return false;
  layers_[depth_++] = inner;
  schema_ = schema_of_member(schema_, member);
  return true;
}

bool Envelope::unwrap_connect() {
  Element schema;
  if (event().size() != 2 || event()["schema"].get(schema) != simdjson::SUCCESS) return false;
  deletion_ |= value_if_found(event()["payload"]).type == Value::Type::null;
  if (!enter("payload")) return false;
  schema_ = schema;
  return true;
}

bool Envelope::unwrap_debezium() {
  const simdjson::dom::object change = event();
  const std::string_view operation = value_if_found(change["op"]).text;
  const bool has_rows =
      change["after"].error() == simdjson::SUCCESS || change["before"].error() == simdjson::SUCCESS;
  if (operation.size() != 1 || !(has_rows || change["source"]["connector"].is_string())) return false;
  // The others are deletes, truncations and messages.
  deletion_ = operation != "c" && operation != "u" && operation != "r";
  time_ = value_if_found(change["source"]["ts_ms"], "Debezium's source.ts_ms");
  // Some connectors write 0 for the rows of their first snapshot.
  if (time_.integer <= 0) time_ = value_if_found(change["ts_ms"], "Debezium's ts_ms");
  if (!deletion_) return enter("after");
  return has_deleted_row_ = operation == "d" && enter("before");
}

bool Envelope::unwrap_cloud_event() {
  const simdjson::dom::object cloud_event = event();
  if (!cloud_event["specversion"].is_string()) return false;
  time_ = value_if_found(cloud_event["time"], "the CloudEvent's time");
  cloud_source_ = value_if_found(cloud_event["source"]).text;
  cloud_id_ = value_if_found(cloud_event["id"]).text;
  opaque_ = cloud_event["data_base64"].is_string() || cloud_event["data"].is_string();
  return enter("data");
}

void Envelope::read_headers(const Record& record) {
  if (time_.type == Value::Type::absent) time_ = header_value(record, "ce_time");
  cloud_source_ = header_value(record, "ce_source").text;
  cloud_id_ = header_value(record, "ce_id").text;
}

Value Envelope::find(const Source& source) const {
  Value best{.name = source.spelling};
  for (std::size_t i = 0; i < depth_; ++i) {
    const Value value = source.from == Source::From::pointer
                            ? value_if_found(layers_[i].at_pointer(source.spelling), source.spelling)
                            : member_by_name(layers_[depth_ - 1 - i], source.spelling);
    if (!value.blank() && value.type != Value::Type::nested) return value;
    if (value.type > best.type) best = value;
  }
  return best;
}

std::vector<Value> Envelope::elements(const Source& source) const {
  std::vector<Value> values;
  for (std::size_t i = 0; i < depth_ && values.empty(); ++i) {
    const simdjson::dom::object layer = layers_[depth_ - 1 - i];
    Lookup found = source.from == Source::From::pointer ? layer.at_pointer(source.spelling)
                                                        : layer[member_by_name(layer, source.spelling).name];
    if (simdjson::dom::array array; std::move(found).get(array) == simdjson::SUCCESS) {
      for (const Element element : array) values.push_back(value_of(name_within(element), source.spelling));
    }
  }
  return values;
}

void Envelope::apply_schema(Value& value) {
  if (!schema_ || value.blank()) return;
  const std::string_view member =
      value.name.starts_with('/') ? value.name.substr(value.name.rfind('/') + 1) : value.name;
  const std::optional<Element> schema = schema_of_member(schema_, member);
  if (!schema) return;
  const std::string_view type = value_if_found((*schema)["name"]).text;
  if (type.ends_with(".Decimal") && value.is_text()) {
    Digits digits;
    const auto scale = parse_exactly<int>(text_of(value_if_found((*schema)["parameters"]["scale"]), digits));
    if (scale) read_decimal(value, value.text, *scale);
  } else if (type.ends_with(".VariableScaleDecimal")) {
    read_decimal(value, value_if_found(event()[member]["value"]).text,
                 value_if_found(event()[member]["scale"]).integer);
  } else if (value.type == Value::Type::integer) {
    static const std::map<std::string_view, __int128> unit_ns{{"Date", 86'400'000'000'000},
                                                              {"Timestamp", 1'000'000},
                                                              {"MicroTimestamp", 1000},
                                                              {"NanoTimestamp", 1}};
    const auto unit = unit_ns.find(type.substr(type.rfind('.') + 1));
    if (unit == unit_ns.end()) return;
    value.type = Value::Type::instant;
    value.integer = std::clamp<__int128>(value.integer * unit->second / 1'000'000, INT64_MIN, INT64_MAX);
  }
}

void Envelope::read_decimal(Value& value, std::string_view base64, std::int64_t scale) {
  std::optional<__int128> unscaled = integer_from_base64(base64);
  if (!unscaled) return;
  // A whole number stays in digits, as it may be an id.
  for (; scale > 0 && *unscaled != 0 && *unscaled % 10 == 0; --scale) *unscaled /= 10;
  if (scale == 0 || *unscaled == 0) {
    value.type = Value::Type::text;
    value.text = decimals_.emplace_back(fmt::to_string(*unscaled));
  } else {
    value.type = Value::Type::real;
    value.real =
        parse_exactly<double>(fmt::format("{}e{}", *unscaled, -static_cast<__int128>(scale))).value_or(NAN);
  }
}

void Envelope::fill_in(Fields& fields, const InputSettings& settings) {
  // A deleted row keeps its own time if it has one. It then ties with what it takes back, and the feed's
  // order decides.
  if (time_.type > Value::Type::null && !settings.fields[kTimeField] &&
      fields[kTimeField].type <= Value::Type::null)
    fields[kTimeField] = as_implied_time(time_);
  if (!cloud_id_.empty() && !settings.fields[kEventIdField] && fields[kEventIdField].blank()) {
    // A source is a URI, so it holds no space.
    event_id_.assign(cloud_source_).append(" ").append(cloud_id_);
    fields[kEventIdField] = {Value::Type::text, true, "the CloudEvent's source and id", event_id_};
  }
}

}  // namespace freshet::stream
