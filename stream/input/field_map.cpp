#include "stream/input/field_map.hpp"

#include <algorithm>
#include <utility>

namespace freshet::stream {
namespace {

/// Kafka Connect's JSON converter writes a key that is a string in quotes.
std::string_view unquoted_key(std::string_view key) {
  const bool quoted = key.size() >= 2 && key.front() == '"' &&
                      key.find_first_of("\"\\", 1) == key.size() - 1 && key.back() == '"';
  return quoted ? key.substr(1, key.size() - 2) : key;
}

Value metadata_value(const FieldMap::Slot& slot, const Record& record) {
  switch (slot.source.from) {
    case Source::From::key:
      return {.type = Value::Type::text, .text = unquoted_key(record.key)};
    case Source::From::timestamp:
      if (record.timestamp_ms == kNoTimestamp) return {};
      return {.type = Value::Type::instant, .integer = record.timestamp_ms};
    case Source::From::header:
      return header_value(record, slot.plain_name);
    case Source::From::constant:
      return {.type = Value::Type::text, .text = slot.source.spelling};
    default:
      return {};
  }
}

}  // namespace

Value header_value(const Record& record, std::string_view name) {
  Value value;
  for (const Header& header : record.headers) {
    if (header.name == name) value = {.type = Value::Type::text, .name = name, .text = header.value};
  }
  return value;
}

FieldMap::FieldMap(const InputSettings& settings) : where_(settings.where) {
  const auto add_slot = [&](const Source& source) { slots_.push_back({source, source.plain_name()}); };
  for (const Condition& condition : where_) add_slot(condition.source);
  for (std::size_t field = 0; field < settings.fields.size(); ++field) {
    if (!settings.fields[field] || settings.fields[field]->empty()) continue;
    MappedField mapped{field, *settings.fields[field], slots_.size(), ""};
    for (const Join& join : mapped.mapping) {
      std::string_view link = mapped.sources_named.empty() ? "" : " or ";
      for (const Source& part : join.parts) {
        add_slot(part);
        mapped.sources_named.append(std::exchange(link, " + ")).append(part.spelling);
      }
    }
    mapped_.push_back(std::move(mapped));
  }
}

void FieldMap::take_metadata(const Record& record) {
  for (Slot& slot : slots_) {
    slot.value = metadata_value(slot, record);
    slot.value.name = slot.source.spelling;
  }
}

bool FieldMap::passes_where(bool on_body) const {
  Digits digits;
  for (std::size_t i = 0; i < where_.size(); ++i) {
    const Condition& condition = where_[i];
    if (condition.source.in_body() != on_body) continue;
    const Value& value = slots_[i].value;
    const auto among_values = [&](std::string_view text) {
      return std::ranges::find(condition.values, text) != condition.values.end();
    };
    const bool matches = (value.blank() && condition.or_absent) || among_values(text_of(value, digits)) ||
                         (value.type == Value::Type::cell && among_values(value.text));
    if (matches == condition.negated) return false;
  }
  return true;
}

void FieldMap::apply(Fields& fields) {
  for (MappedField& mapped : mapped_) fields.extend_to(mapped.field) = first_present(mapped);
}

Value FieldMap::first_present(MappedField& mapped) const {
  std::size_t next_slot = mapped.first_slot;
  Value none{.name = mapped.sources_named};
  for (const Join& join : mapped.mapping) {
    const auto parts = std::span(slots_).subspan(next_slot, join.parts.size());
    next_slot += parts.size();
    const auto blank = std::ranges::find_if(parts, [](const Slot& part) { return part.value.blank(); });
    if (blank != parts.end()) {
      none.type = std::max(none.type, blank->value.type);
      continue;
    }
    if (parts.size() == 1) return parts[0].value;
    mapped.joined.clear();
    Digits digits;
    for (const Slot& part : parts) {
      if (part.value.type == Value::Type::nested) return part.value;
      if (!mapped.joined.empty()) mapped.joined += join.separator;
      mapped.joined += text_of(part.value, digits);
    }
    return {.type = Value::Type::text, .name = mapped.sources_named, .text = mapped.joined};
  }
  return none;
}

}  // namespace freshet::stream
