#pragma once

#include "stream/input/input_settings.hpp"
#include "stream/input/time_reader.hpp"

namespace freshet::stream {

/// The key of events that have neither an optional key nor a value, and so can only be counted.
constexpr std::string_view kCountedKey = "events";

/// What sets the rows of a file apart from the records of a log.
struct FileTraits {
  std::string default_key;  ///< If not empty, the key of rows that have no such field.
};

/// Checks the values found for the fields and makes a Reading of them, or of the reason why there is no
/// event. Not thread-safe.
class ReadingBuilder {
 public:
  ReadingBuilder(const EventShape& shape, const InputSettings& settings, std::optional<FileTraits> file);
  ReadingBuilder(const ReadingBuilder&) = delete;
  ReadingBuilder& operator=(const ReadingBuilder&) = delete;

  /// `record_ms` is the record's own timestamp, or kNoTimestamp.
  const Reading& build(const Fields& fields, std::int64_t record_ms);
  /// `reason` is a literal.
  const Reading& skip(std::string_view cause, std::string_view reason);
  const Reading& reject(std::string_view cause, std::string reason);
  /// Rejects the record that was last built, which keeps its key.
  const Reading& reject_built(std::string_view cause, std::string reason);

  [[nodiscard]] const Reading& last() const { return reading_; }

 private:
  [[nodiscard]] bool takes_default_key(const Fields& fields) const;
  [[nodiscard]] bool withdraws(const Fields& fields);
  bool take_id(std::size_t field, const Value& value, std::string_view& id);
  bool take_unusual_id(std::size_t field, const Value& value, std::string_view& id);
  bool take_number(std::size_t field, const Value& value, double& number);
  bool take_unusual_number(std::size_t field, const Value& value, double& number);
  bool take_time(const Value& value, std::int64_t record_ms);
  bool take_unusual_time(Value value, std::int64_t record_ms);
  void take_extras(const Fields& fields);
  bool take_extra(std::size_t field, const Value& value);
  /// These reject the record, and return false.
  bool reject_value(std::size_t field, const Value& value, std::string_view cause, std::string_view remark);
  bool reject_blank(std::size_t field, const Value& value);

  std::vector<FieldShape> shapes_;
  std::vector<ExtraShape> extra_shapes_;
  std::bitset<kMaxFields> is_incidental_;  // Optional, and found only by its name.
  bool requires_extra_;
  std::optional<std::size_t> withdrawal_field_;
  std::optional<FileTraits> file_;
  Value default_key_;
  TimeReader times_;
  char decimal_mark_;
  std::array<Digits, kMaxFields> digits_{};
  ExtrasWriter extras_;
  std::string withdrawal_id_;
  std::string reason_;
  Reading reading_;
};

}  // namespace freshet::stream
