#pragma once

#include <stdexcept>

namespace freshet::stream {

/// A file or body cannot be read at all. The message names it, the line, and what would help.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace freshet::stream
