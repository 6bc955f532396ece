#pragma once

#include <fmt/format.h>

#include <source_location>
#include <stdexcept>

namespace freshet::engine {

/// A guarantee cannot be kept. The message says why, and how to go on.
struct Halt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Asserts an invariant, in every build. A shard in which one fails drops its state before it can be
/// committed, says so, and recovers from its journal.
inline void invariant(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  throw std::logic_error(fmt::format("a bug in Freshet: an invariant of {} failed, on line {}",
                                     place.function_name(), place.line()));
}

}  // namespace freshet::engine
