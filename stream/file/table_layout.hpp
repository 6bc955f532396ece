#pragma once

#include "stream/input/input_settings.hpp"

namespace freshet::stream {

/// How a table is written.
struct TableLayout {
  std::string delimiter;
  std::int64_t header_line = 0;  ///< 0 if there is none. What lies above it is a title.
  std::vector<std::string> columns{};
  std::size_t names_known = 0;                      ///< How many of the wanted fields the header names.
  std::vector<std::vector<std::string>> samples{};  ///< The first rows below the header.

  /// Takes what seemed the header as the first row of a table with these columns.
  void use_columns(std::vector<std::string> names);
  /// The column with that name, to the letter or else in any spelling; or NameTable::kNone.
  [[nodiscard]] std::size_t column_named(const std::string& name) const;
  [[nodiscard]] std::string in_words() const;
};

/// Finds the delimiter, unless one is given, and the header: the row near the top that names most of the
/// `wanted` fields, or else the first that is as wide as most. A text without rows has no columns.
TableLayout find_table_layout(std::string_view head, const std::vector<FieldShape>& wanted,
                              const std::string& delimiter);

}  // namespace freshet::stream
