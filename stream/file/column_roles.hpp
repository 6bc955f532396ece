#pragma once

#include "stream/input/input_settings.hpp"

namespace freshet::stream {

/// A column or member, with what it holds in the first rows.
struct Column {
  std::string name;
  std::vector<std::string> samples{};
};

/// Names for the cells of a table's first row, if they can be data in only one of the usual orders, such as
/// MovieLens's: key, item, value, time.
std::optional<std::vector<std::string>> names_by_position(const std::vector<std::string>& cells,
                                                          const EventShape& shape,
                                                          const InputSettings& settings);

/// Maps the fields that no name gives away but the contents do: a column of dates, a date beside a time of
/// day, and the only other column of a series.
void map_by_contents(const std::vector<Column>& columns, const EventShape& shape, InputSettings& settings);

}  // namespace freshet::stream
