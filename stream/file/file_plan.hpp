#pragma once

#include "stream/file/input_file.hpp"
#include "stream/file/table_layout.hpp"
#include "stream/input/reading_builder.hpp"

namespace freshet::stream {

/// How one file is to be read.
struct FilePlan {
  InputFile file;
  EventShape shape;
  InputSettings settings;              ///< The model's, and what the file has settled.
  std::optional<TableLayout> table{};  ///< None for JSON.
  std::vector<std::string> columns{};
  FileTraits traits{};
};

/// Looks at the top of the file. Throws InputError if it is a table without the columns that are needed.
FilePlan plan_file(const std::string& path, const EventShape& shape, const InputSettings& settings);

}  // namespace freshet::stream
