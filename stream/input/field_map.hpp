#pragma once

#include <span>

#include "stream/input/input_settings.hpp"
#include "stream/input/value.hpp"
#include "stream/record.hpp"

namespace freshet::stream {

/// Applies `where` and `fields`, for JSON and tables alike: the caller fills the slots from a record,
/// and then calls `passes_where` and `apply`. Not thread-safe.
class FieldMap {
 public:
  struct Slot {
    Source source;
    std::string plain_name;
    Value value{};
  };

  explicit FieldMap(const InputSettings& settings);

  /// Whether there is nothing to apply.
  [[nodiscard]] bool empty() const { return slots_.empty(); }
  [[nodiscard]] std::span<Slot> slots() { return slots_; }

  /// Fills the slots that are not in the body, and makes the others absent.
  void take_metadata(const Record& record);

  /// Whether `where` lets the record through, going by its conditions on the body, or by the others.
  [[nodiscard]] bool passes_where(bool on_body) const;
  /// Overwrites the fields that are mapped. One that is not found is left blank, named after its sources.
  void apply(Fields& fields);

 private:
  struct MappedField {
    std::size_t field;
    Mapping mapping;
    std::size_t first_slot;
    std::string sources_named;
    std::string joined{};
  };

  [[nodiscard]] Value first_present(MappedField& mapped) const;

  std::vector<Condition> where_;  ///< Condition i has slot i.
  std::vector<MappedField> mapped_;
  std::vector<Slot> slots_;
};

/// The value of a record's last header of that name.
Value header_value(const Record& record, std::string_view name);

}  // namespace freshet::stream
