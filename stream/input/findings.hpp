#pragma once

#include "stream/input/input_settings.hpp"
#include "stream/input/value.hpp"

namespace freshet::stream {

/// What was found out about a file or topic by looking at it.
struct Findings {
  std::string format{};                ///< In words.
  std::vector<std::string> columns{};  ///< Or the members of the first events.
  InputSettings settings{};            ///< The given ones, with what was found spelled out.
  /// In words, where a field comes from if no setting could say it.
  std::array<std::string, kMaxFields> implied{};

  /// Notes the source of each of an event's fields, unless it is known already.
  void note(const Fields& fields);
};

}  // namespace freshet::stream
