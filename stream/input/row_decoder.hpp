#pragma once

#include <tl/expected.hpp>

#include "common/refusal.hpp"
#include "stream/input/decoder.hpp"

namespace freshet::stream {

/// Reads a record that describes something and is no event, such as an item, with the envelopes and the
/// mapping that events have. Not thread-safe.
class RowDecoder {
 public:
  struct Cell {
    std::vector<std::string> texts;  ///< None for a null.
    bool is_array = false;
  };
  struct Row {
    enum class Meaning { described, deleted, skipped };
    Meaning meaning = Meaning::described;
    std::string id{};                          ///< The shape's key, or else the record's. It may be empty.
    std::vector<std::optional<Cell>> cells{};  ///< For each extra that the record has.
  };

  /// The shape has a `withdrawal`, which is its last extra.
  RowDecoder(const EventShape& shape, const InputSettings& settings);

  tl::expected<Row, Refusal> decode(const Record& record);

 private:
  std::string id_in_key(const Record& record);
  [[nodiscard]] tl::expected<Cell, Refusal> cell_of(const Value& value) const;

  std::size_t withdrawal_field_;
  bool has_id_field_;
  Decoder decoder_;
  Decoder key_decoder_;
  std::string key_text_;
};

}  // namespace freshet::stream
