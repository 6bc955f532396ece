#include "stream/input/canonical_form.hpp"

#include <cmath>

#include "stream/input/name_table.hpp"
#include "stream/input/short_text.hpp"

namespace freshet::stream {
namespace {

bool take_plain_string(std::string_view& json, Value& value) {
  if (!take_prefix(json, '"')) return false;
  const auto is_plain = [](char c) { return static_cast<signed char>(c) >= ' ' && c != '"' && c != '\\'; };
  value.type = Value::Type::text;
  value.text = {json.begin(), std::ranges::find_if_not(json, is_plain)};
  json.remove_prefix(value.text.size());
  return take_prefix(json, '"');
}

/// Digits and points, unless JSON would refuse them for a zero in front or a point at the end.
std::string_view take_plain_number(std::string_view& json) {
  const std::string_view number(
      json.begin(), std::ranges::find_if_not(json, [](char c) { return is_digit(c) || c == '.'; }));
  json.remove_prefix(number.size());
  return number.size() > 1 && ((number[0] == '0' && number[1] != '.') || number.back() == '.') ? "" : number;
}

/// A label has at least four bytes, and so few that calling memcmp would cost more than comparing.
bool take_label(std::string_view& json, std::string_view label) {
  if (json.size() < label.size()) return false;
  const auto same_at = [&](std::size_t at) {
    return word_at<std::uint32_t>(&json[at]) == word_at<std::uint32_t>(&label[at]);
  };
  for (std::size_t at = 0; at + 4 < label.size(); at += 4) {
    if (!same_at(at)) return false;
  }
  if (!same_at(label.size() - 4)) return false;
  json.remove_prefix(label.size());
  return true;
}

bool take_real(std::string_view& json, Value& value) {
  value.type = Value::Type::real;
  value.real = parse_short_number(take_plain_number(json), '.');
  return !std::isnan(value.real);
}

bool take_member_value(std::string_view& json, std::size_t field, Value& value) {
  if (field == kValueField) return take_real(json, value);
  if (field != kTimeField) return take_plain_string(json, value);
  value.type = Value::Type::integer;
  value.integer = parse_epoch_digits(take_plain_number(json));
  return value.integer >= 0;
}

bool take_extra_value(std::string_view& json, ExtraType type, Value& value) {
  if (type == ExtraType::text) return take_plain_string(json, value);
  if (type == ExtraType::number) return take_real(json, value);
  value.type = Value::Type::flag;
  value.text = json.starts_with('t') ? "true" : "false";
  return take_prefix(json, value.text);
}

}  // namespace

CanonicalForm::CanonicalForm(const EventShape& shape) {
  const std::vector<FieldShape> fields = all_fields(shape);
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::string& name = fields[field].name;
    Member member{field, name, '"' + name + "\":"};
    if (field >= kFirstExtraField) {
      extras_.emplace_back(std::move(member), shape.extras[field - kFirstExtraField].type);
    } else if (!name.empty()) {
      members_.push_back(std::move(member));
    }
  }
}

[[gnu::noinline]] bool CanonicalForm::match_extras(std::string_view json, Fields& fields) const {
  for (const auto& [member, type] : extras_) {
    if (!take_label(json, member.label)) continue;
    take_prefix(json, ' ');
    Value& value = fields.extend_to(member.field);
    value.name = member.name;
    if (!take_extra_value(json, type, value)) return false;
    if (!take_prefix(json, ',')) return json == "}";
    take_prefix(json, ' ');
  }
  return false;
}

[[gnu::flatten]] bool CanonicalForm::match(std::string_view json, Fields& fields) const {
  if (json.size() > kMaxEventBytes || !take_prefix(json, '{')) return false;
  fields.drop_extras();
  for (auto member = members_.begin(); member != members_.end(); ++member) {
    Value& value = fields[member->field];
    value = {};
    if (!take_label(json, member->label)) return member->field == kEventIdField && match_extras(json, fields);
    take_prefix(json, ' ');
    value.name = member->name;
    if (!take_member_value(json, member->field, value)) return false;
    if (!take_prefix(json, ',')) {
      while (++member != members_.end()) fields[member->field] = {};
      return json == "}";
    }
    take_prefix(json, ' ');
  }
  return match_extras(json, fields);
}

}  // namespace freshet::stream
