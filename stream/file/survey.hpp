#pragma once

#include "stream/file/file_plan.hpp"

namespace freshet::stream {

/// What only the whole file can tell.
struct Survey {
  std::int64_t rows = 0;
  bool sorted = true;
  std::int64_t earliest_ms = std::numeric_limits<std::int64_t>::max();
};

/// Passes over the file's times and numbers, and settles in the plan's settings the order of day and month
/// and the decimal mark. Throws InputError if the file needs one of them and does not settle it.
Survey survey_file(FilePlan& plan, std::int64_t now_ms);

}  // namespace freshet::stream
