#include "stream/input/row_decoder.hpp"

#include <fmt/format.h>

#include "stream/input/name_table.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

std::string plain_text(const Value& value) {
  Digits digits;
  return value.blank() || value.type == Value::Type::nested ? "" : std::string(text_of(value, digits));
}

InputSettings for_keys(const InputSettings& settings) {
  InputSettings keys;
  keys.fields[kKeyField] = settings.fields[kKeyField];
  return keys;
}

}  // namespace

RowDecoder::RowDecoder(const EventShape& shape, const InputSettings& settings)
    : withdrawal_field_(withdrawal_field(shape).value()),
      has_id_field_(!shape.key.name.empty()),
      decoder_(shape, settings),
      key_decoder_(shape, for_keys(settings)) {}

/// A change feed's key is the row's primary key, as JSON or as Kafka Connect prints a struct.
std::string RowDecoder::id_in_key(const Record& record) {
  std::string_view key = record.key;
  if (!has_id_field_) return std::string(key);
  if (take_prefix(key, "Struct{") && key.ends_with('}') && std::ranges::count(key, '=') == 1)
    return std::string(key.substr(0, key.size() - 1).substr(key.find('=') + 1));
  key_text_ = record.key.starts_with('"') ? fmt::format(R"({{"key":{}}})", record.key) : record.key;
  const Fields* fields = key_decoder_.locate({.value = key_text_});
  if (fields == nullptr) return std::string(record.key);
  if (!(*fields)[kKeyField].blank()) return plain_text((*fields)[kKeyField]);
  std::vector<Value> members = key_decoder_.members();
  std::erase_if(members, [](const Value& member) { return member.name == "schema"; });
  return members.size() == 1 ? plain_text(members.front()) : "";
}

tl::expected<RowDecoder::Cell, Refusal> RowDecoder::cell_of(const Value& value) const {
  Cell cell{.texts = {}, .is_array = value.type == Value::Type::nested && value.text == "an array"};
  for (const Value& part : cell.is_array ? decoder_.elements(value) : std::vector{value}) {
    if (part.type == Value::Type::nested) {
      return tl::unexpected(Refusal{"json", fmt::format("{} holds {}; map the field to a text within it",
                                                        excerpt(value.name), part.text)});
    }
    if (!part.blank()) cell.texts.push_back(plain_text(part));
  }
  return cell;
}

tl::expected<RowDecoder::Row, Refusal> RowDecoder::decode(const Record& record) {
  const Fields* fields = decoder_.locate(record);
  if (fields == nullptr) {
    const Reading& verdict = decoder_.verdict();
    if (verdict.verdict == Reading::Verdict::rejected)
      return tl::unexpected(Refusal{verdict.cause, std::string(verdict.reason)});
    // A truncation or a message has no key.
    if (verdict.cause == "where" || (verdict.cause == "delete" && record.key.empty()))
      return Row{Row::Meaning::skipped};
    return Row{Row::Meaning::deleted, id_in_key(record)};
  }
  Row row{.id = plain_text((*fields)[kKeyField])};
  if (row.id.empty()) row.id = id_in_key(record);
  if (withdrawal_field_ < fields->size() && (*fields)[withdrawal_field_].implied)
    return Row{Row::Meaning::deleted, row.id};
  row.cells.resize(withdrawal_field_ - kFirstExtraField);
  for (std::size_t field = kFirstExtraField; field < std::min(fields->size(), withdrawal_field_); ++field) {
    if ((*fields)[field].type == Value::Type::absent) continue;
    auto cell = cell_of((*fields)[field]);
    if (!cell) return tl::unexpected(std::move(cell.error()));
    row.cells[field - kFirstExtraField] = std::move(*cell);
  }
  return row;
}

}  // namespace freshet::stream
