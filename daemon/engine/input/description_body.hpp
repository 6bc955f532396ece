#pragma once

#include "online_models/core/kind.hpp"
#include "stream/input/row_decoder.hpp"

namespace freshet::engine {

/// The body of `command` for a row with `cells`, one for each of the shape's fields. A flag may have any
/// usual spelling, and a list may be one text with separators. Throws BadRequest.
Json description_body(const DescriptionShape& shape, const CommandSpec& command,
                      std::span<const std::optional<stream::RowDecoder::Cell>> cells);

}  // namespace freshet::engine
