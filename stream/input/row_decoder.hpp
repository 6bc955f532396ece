#pragma once

#include <memory>
#include <tl/expected.hpp>

#include "common/refusal.hpp"
#include "stream/input/reading.hpp"
#include "stream/record.hpp"

namespace freshet::stream {

/// Reads a record that describes something and is no event, such as a named day, in the envelopes that events
/// come in. Not thread-safe.
class RowDecoder {
 public:
  /// The text of each wanted field, empty where the record has none. No cells at all for a deletion.
  using Cells = std::vector<std::string>;

  explicit RowDecoder(std::vector<FieldShape> wanted);
  RowDecoder(const RowDecoder&) = delete;
  RowDecoder& operator=(const RowDecoder&) = delete;
  ~RowDecoder();

  tl::expected<Cells, Refusal> decode(const Record& record);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace freshet::stream
