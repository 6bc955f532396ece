#include "stream/input/reading_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stream/input/flags.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/short_text.hpp"
#include "stream/record.hpp"

namespace freshet::stream {
namespace {

static_assert(kMaxIdBytes <= kMaxExtraTextBytes);

/// Whether a text that is not empty is an id as it stands. With a point, as in 7.0 or 1.2E+15, it may not be.
[[gnu::always_inline]] inline bool is_plain_id(std::string_view text) {
  const std::size_t size = text.size();
  return size <= kMaxIdBytes && is_plain_ascii(text) &&
         (size < 3 || (text[1] != '.' && text[size - 2] != '.'));
}

/// As in 1.23457E+15, to which a spreadsheet rounds many different ids.
bool is_rounded_number(std::string_view cell) {
  const std::size_t size = cell.size();
  return size > 6 && cell[1] == '.' && to_lower(cell[size - 4]) == 'e' && cell[size - 3] == '+' &&
         parse_exactly<double>(cell);
}

bool looks_like_base64(std::string_view text) {
  const std::string_view letters = text.substr(0, text.find('='));
  const auto in_alphabet = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '/'; };
  return text.size() % 4 == 0 && std::ranges::all_of(letters, in_alphabet);
}

std::string_view why_not_a_number(const Value& value) {
  if (value.is_text() && mark_evidence(value.text) != MarkEvidence::none) {
    return R"(whose decimal mark is not the one in force; set input.decimal_mark to "." or ",")";
  }
  if (value.type == Value::Type::text && looks_like_base64(value.text) &&
      !parse_exactly<double>(value.text)) {
    return "which is not a number; if it is a decimal in base64, send its schema too, or set Debezium's "
           "decimal.handling.mode to double";
  }
  return "which is not a finite number";
}

}  // namespace

ReadingBuilder::ReadingBuilder(const EventShape& shape, const InputSettings& settings,
                               std::optional<FileTraits> file)
    : shapes_(all_fields(shape)),
      extra_shapes_(shape.extras),
      requires_extra_(!std::ranges::all_of(shape.extras, &ExtraShape::optional)),
      withdrawal_field_(withdrawal_field(shape)),
      file_(std::move(file)),
      times_(settings.time_format, settings.time_zone),
      decimal_mark_(settings.decimal_mark) {
  for (std::size_t field = kFirstExtraField; field < shapes_.size(); ++field)
    is_incidental_[field] = shapes_[field].optional && !settings.fields[field];
  if (shape.key.optional)
    default_key_ = {.type = Value::Type::text, .text = file_ ? file_->default_key : kCountedKey};
}

// Outside files, a record with a value but no key has more likely lost its key, and is rejected.
inline bool ReadingBuilder::takes_default_key(const Fields& fields) const {
  const auto lacks = [&](Field field) { return fields[field].type == Value::Type::absent; };
  return lacks(kKeyField) && !default_key_.blank() &&
         (file_ || (fields[kKeyField].name.empty() && lacks(kValueField)));
}

[[gnu::noinline]] bool ReadingBuilder::withdraws(const Fields& fields) {
  if (!withdrawal_field_ || *withdrawal_field_ >= fields.size()) return false;
  const Value& flag = fields[*withdrawal_field_];
  return !flag.blank() && parse_flag(text_of(flag, digits_[*withdrawal_field_])).value_or(false);
}

const Reading& ReadingBuilder::build(const Fields& fields, std::int64_t record_ms) {
  reading_ = {};
  const bool has_key =
      take_id(kKeyField, takes_default_key(fields) ? default_key_ : fields[kKeyField], reading_.key);
  if (has_key && take_id(kItemField, fields[kItemField], reading_.item) &&
      ((fields.size() > kFirstExtraField && withdraws(fields)) ||
       take_number(kValueField, fields[kValueField], reading_.value)) &&
      take_time(fields[kTimeField], record_ms) &&
      take_id(kEventIdField, fields[kEventIdField], reading_.event_id) &&
      (fields.size() > kFirstExtraField || requires_extra_)) {
    take_extras(fields);
  }
  return reading_;
}

const Reading& ReadingBuilder::skip(std::string_view cause, std::string_view reason) {
  reading_ = {};
  reading_.verdict = Reading::Verdict::skipped;
  reading_.cause = cause;
  reading_.reason = reason;
  return reading_;
}

const Reading& ReadingBuilder::reject(std::string_view cause, std::string reason) {
  reason_ = std::move(reason);
  skip(cause, reason_);
  reading_.verdict = Reading::Verdict::rejected;
  return reading_;
}

const Reading& ReadingBuilder::reject_built(std::string_view cause, std::string reason) {
  const std::string_view key = reading_.key;
  reject(cause, std::move(reason));
  reading_.key = key;
  return reading_;
}

[[gnu::always_inline]] inline bool ReadingBuilder::take_id(std::size_t field, const Value& value,
                                                           std::string_view& id) {
  if (value.blank()) {
    const bool needed = field == kKeyField || !(shapes_[field].optional || shapes_[field].name.empty());
    return !needed || reject_blank(field, value);
  }
  id = value.text;
  return (value.is_text() && is_plain_id(id)) || take_unusual_id(field, value, id);
}

bool ReadingBuilder::take_unusual_id(std::size_t field, const Value& value, std::string_view& id) {
  constexpr std::string_view kLostDigits = "which may have lost digits; write ids in full, or as text";
  if (value.type == Value::Type::flag || value.type == Value::Type::nested ||
      (value.type == Value::Type::real && value.real != std::floor(value.real))) {
    return reject_value(field, value, "id", "but an id is a text or a whole number");
  }
  if (value.type == Value::Type::real && std::abs(value.real) >= 0x1p53)
    return reject_value(field, value, "id", kLostDigits);
  id = text_of(value, digits_[field]);
  if (!value.is_text()) return true;
  if (id.size() > kMaxIdBytes) {
    return reject_value(field, value, "id",
                        fmt::format("which has {} bytes; the limit is {}", id.size(), kMaxIdBytes));
  }
  if (id.find('\0') != std::string_view::npos)
    return reject_value(field, value, "id", "which holds a NUL byte");
  if (!is_utf8(id)) {
    return reject_value(field, value, "encoding",
                        "which is not UTF-8; set input.encoding, for example to windows-1252");
  }
  return value.type != Value::Type::cell || !is_rounded_number(id) ||
         reject_value(field, value, "id", kLostDigits);
}

[[gnu::always_inline]] inline bool ReadingBuilder::take_number(std::size_t field, const Value& value,
                                                               double& number) {
  if (value.is_text()) number = parse_short_number(value.text, decimal_mark_ == 0 ? '.' : decimal_mark_);
  if (value.type == Value::Type::real) number = value.real;
  if (value.type == Value::Type::integer) number = static_cast<double>(value.integer);
  return std::isfinite(number) || take_unusual_number(field, value, number);
}

bool ReadingBuilder::take_unusual_number(std::size_t field, const Value& value, double& number) {
  if (value.blank()) {
    const FieldShape& shape = shapes_[field];
    return shape.optional || shape.name.empty() || reject_blank(field, value);
  }
  if (value.is_text()) {
    number = parse_number(value.text, decimal_mark_).value_or(NAN);
  } else if (value.type == Value::Type::instant) {
    number = static_cast<double>(value.integer);
  } else if (value.type == Value::Type::large) {
    number = static_cast<double>(static_cast<std::uint64_t>(value.integer));
  }
  return std::isfinite(number) || reject_value(field, value, "number", why_not_a_number(value));
}

[[gnu::always_inline]] inline bool ReadingBuilder::take_time(const Value& value, std::int64_t record_ms) {
  reading_.ts_ms = times_.read_plain(value);
  return reading_.ts_ms >= 0 || take_unusual_time(value, record_ms);
}

bool ReadingBuilder::take_unusual_time(Value value, std::int64_t record_ms) {
  if (value.blank()) {
    // A producer writes null for a time that it leaves to the log. In a file, it is a hole in the data.
    const bool left_out =
        value.type == Value::Type::absent ? value.name.empty() : value.type == Value::Type::null && !file_;
    if (!left_out || record_ms == kNoTimestamp) return reject_blank(kTimeField, value);
    value = {.type = Value::Type::instant, .name = "@timestamp", .integer = record_ms};
  }
  const TimeReader::Result time = times_.read(value);
  if (!time) return reject_value(kTimeField, value, "time", explain(time.error()));
  reading_.ts_ms = *time;
  return true;
}

[[gnu::noinline]] void ReadingBuilder::take_extras(const Fields& fields) {
  static constexpr Value kAbsent;
  // A withdrawn row often has the id of the event that it takes back, and is no retry of that.
  constexpr std::string_view kWithdrawalMark = " withdrawn";
  if (withdraws(fields) && !reading_.event_id.empty() && !reading_.event_id.ends_with(kWithdrawalMark)) {
    const bool fits = reading_.event_id.size() + kWithdrawalMark.size() <= kMaxIdBytes;
    reading_.event_id =
        fits ? std::string_view(withdrawal_id_.assign(reading_.event_id).append(kWithdrawalMark)) : "";
  }
  extras_.clear();
  const Reading sound = reading_;
  for (std::size_t field = kFirstExtraField; field < shapes_.size(); ++field) {
    if (take_extra(field, field < fields.size() ? fields[field] : kAbsent)) continue;
    // The member may only happen to have an extra's name.
    if (!is_incidental_[field]) return;
    reading_ = sound;
  }
  reading_.extras = extras_.view();
}

bool ReadingBuilder::take_extra(std::size_t field, const Value& value) {
  if (value.blank()) return shapes_[field].optional || reject_blank(field, value);
  const std::size_t position = field - kFirstExtraField;
  if (extra_shapes_[position].type == ExtraType::text) {
    std::string_view text;
    if (!take_id(field, value, text)) return false;
    extras_.add_at(position, text);
  } else if (extra_shapes_[position].type == ExtraType::number) {
    double number = NAN;
    if (!take_number(field, value, number)) return false;
    extras_.add_at(position, number);
  } else {
    const std::optional<bool> flag = parse_flag(text_of(value, digits_[field]));
    if (!flag) return reject_value(field, value, "flag", "but a flag is true or false, yes or no, or 1 or 0");
    extras_.add_at(position, *flag);
  }
  return true;
}

bool ReadingBuilder::reject_value(std::size_t field, const Value& value, std::string_view cause,
                                  std::string_view remark) {
  const std::string& name = shapes_[field].name;
  const std::string origin = value.name.empty() || value.name == name ? "" : " (" + excerpt(value.name) + ")";
  std::string reason =
      fmt::format("{}{} is {}{}{}", name, origin, shown(value), remark.empty() ? "" : ", ", remark);
  if (field == kKeyField) reading_.key = {};
  reject_built(cause, std::move(reason));
  return false;
}

bool ReadingBuilder::reject_blank(std::size_t field, const Value& value) {
  if (!value.name.empty()) return reject_value(field, value, "missing", "");
  reject_built("missing",
               fmt::format("{0} is missing; input.fields.{0} can say where it is", shapes_[field].name));
  return false;
}

}  // namespace freshet::stream
