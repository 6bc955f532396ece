#pragma once

#include <memory>

#include "stream/input/input_settings.hpp"
#include "stream/input/reading.hpp"
#include "stream/input/value.hpp"
#include "stream/record.hpp"

namespace freshet::stream {

struct FileTraits;

/// Reads events out of JSON records. The result depends on the record alone. Not thread-safe.
class Decoder {
 public:
  /// `file` is given for the rows of a file. Throws std::invalid_argument for an unknown format, zone or
  /// encoding.
  Decoder(const EventShape& shape, const InputSettings& settings, const FileTraits* file = nullptr);
  Decoder(Decoder&&) noexcept;
  ~Decoder();

  /// Never throws on bad bytes. The record needs no padding.
  const Reading& decode(const Record& record);

  /// The first half of `decode`: what the record holds for each field, unchecked. Null if it is no JSON
  /// object, or is to be skipped. The views last until the next record.
  const Fields* locate(const Record& record);
  /// Why `locate` has just found none.
  [[nodiscard]] const Reading& verdict() const;
  /// The elements of a field that it has just found to be an array.
  [[nodiscard]] std::vector<Value> elements(const Value& field) const;
  /// All the members of the event for which `locate` has just found fields.
  [[nodiscard]] std::vector<Value> members() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace freshet::stream
