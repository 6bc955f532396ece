#pragma once

#include <functional>
#include <stdexcept>

#include "stream/input/decoder.hpp"

namespace freshet::stream {

/// A file or body cannot be read at all. The message names it, the line, and what would help.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Where a reading came from.
struct Place {
  std::size_t file = 0;       ///< Its position among the paths.
  std::int64_t line = 0;      ///< From 1.
  std::int64_t index = 0;     ///< Among the file's rows or values, from 0.
  std::string_view original;  ///< Its bytes. May be empty for an event that had to be sorted.
  double progress = 0;        ///< The share of all the work that is done.
};

using ReadingVisitor = std::function<void(const Reading&, const Place&)>;

enum class Order { input, time };

/// Visits every row of the files ("-" is standard input). In time order, equal times keep their input order.
/// Rows without a time get `now_ms`. Throws InputError.
void read_files(const std::vector<std::string>& paths, const EventShape& shape, const InputSettings& settings,
                Order order, std::int64_t now_ms, const ReadingVisitor& visit);

/// Visits each event of a posted body: one JSON object, an array of them, or JSON Lines. Throws InputError.
void read_body(std::string_view body, Decoder& decoder, std::int64_t now_ms, const ReadingVisitor& visit);

}  // namespace freshet::stream
