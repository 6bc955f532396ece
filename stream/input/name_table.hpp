#pragma once

#include <limits>
#include <span>
#include <unordered_map>

#include "stream/input/input_settings.hpp"

namespace freshet::stream {

/// The fields of an event with their usual names, in the order of Field.
/// Throws std::invalid_argument if the shape has too many extras, or one with another field's name.
std::vector<FieldShape> all_fields(const EventShape& shape);

/// The position in that order of the shape's `withdrawal`, if it has one.
std::optional<std::size_t> withdrawal_field(const EventShape& shape);

/// `all_fields`, with only the names that are still to be looked for: none for a field that is mapped, and
/// none that a mapping has taken.
std::vector<FieldShape> unmapped_fields(const EventShape& shape, const InputSettings& settings);

/// Tells which of some fields a column or member is, by its name in any case and spelling.
class NameTable {
 public:
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  struct Match {
    std::size_t field = kNone;
    std::size_t rank = kNone;  ///< Lower is likelier; 0 for the canonical name to the letter.
  };

  explicit NameTable(std::span<const FieldShape> fields);

  [[nodiscard]] Match find(std::string_view name) const;
  /// For each field, the position of the likeliest of `names`, or kNone.
  [[nodiscard]] std::vector<std::size_t> locate(const std::vector<std::string>& names) const;

 private:
  std::vector<std::string> canonical_;
  std::unordered_map<std::string, Match> by_folded_name_;
};

/// The names of an event's unmapped fields. Extras have a table of their own, so that declaring one never
/// takes a name from another field: `session` can be an extra, and still stand in for a missing user.
struct FieldNames {
  FieldNames(const EventShape& shape, const InputSettings& settings)
      : FieldNames(unmapped_fields(shape, settings)) {}

  /// For each field, extras included, the position of the likeliest of `names`, or NameTable::kNone.
  [[nodiscard]] std::vector<std::size_t> locate(const std::vector<std::string>& names) const;

  NameTable basic;
  NameTable extras;  ///< Its fields count from the first extra.

 private:
  explicit FieldNames(std::span<const FieldShape> fields)
      : basic(fields.first(kFirstExtraField)), extras(fields.subspan(kFirstExtraField)) {}
};

}  // namespace freshet::stream
