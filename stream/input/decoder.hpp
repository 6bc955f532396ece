#pragma once

#include <memory>

#include "stream/input/input_settings.hpp"
#include "stream/input/reading.hpp"
#include "stream/record.hpp"

namespace freshet::stream {

/// Reads events out of JSON records. The result depends on the record alone. Not thread-safe.
class Decoder {
 public:
  Decoder(const EventShape& shape, const InputSettings& settings);
  Decoder(Decoder&&) noexcept;
  ~Decoder();

  /// Never throws on bad bytes. The record needs no padding.
  const Reading& decode(const Record& record);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace freshet::stream
