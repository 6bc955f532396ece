#pragma once

#include <functional>
#include <span>

#include "stream/file/input_error.hpp"
#include "stream/input/reading.hpp"

namespace freshet::stream {

/// `cells` has the text of each wanted column, in valid UTF-8; empty where the row has none.
using NamedRowVisitor = std::function<void(std::span<const std::string_view> cells, std::int64_t line)>;

/// Reads a table or a JSON file that is not events, such as a list of titles, in any form that `read_files`
/// takes. Columns are found by the names and aliases in `wanted`; a table whose first row has none of them
/// has its columns in that order. The items of a JSON array are joined by '|'.
/// Throws InputError for a broken row, or one without a column that is not optional.
void read_named_rows(const std::string& path, const std::vector<FieldShape>& wanted,
                     const std::string& encoding, const NamedRowVisitor& visit);

}  // namespace freshet::stream
