#include "stream/file/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "stream/file/cell_splitter.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/numbers.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

/// Room for a long preamble, and for rows below it.
constexpr std::size_t kHeadRows = 100;
constexpr std::size_t kSampleRows = 20;

struct HeadRow {
  std::int64_t line;
  std::vector<std::string> cells;
  std::size_t names_known;
  std::size_t cells_filled;
};

std::vector<HeadRow> head_rows(std::string_view head, const std::string& delimiter, const NameTable& names) {
  TextWindow window(head, "");
  CellSplitter splitter(window, delimiter);
  std::vector<HeadRow> rows;
  while (rows.size() < kHeadRows && splitter.next()) {
    std::vector<std::string> cells(splitter.cells().begin(), splitter.cells().end());
    const std::vector<std::size_t> positions = names.locate(cells);
    std::size_t known = positions.size() - std::ranges::count(positions, NameTable::kNone);
    // One such word beside a number is data, such as a series called "visits".
    if (known == 1 && std::ranges::any_of(cells, is_number)) known = 0;
    const std::size_t filled = cells.size() - std::ranges::count(cells, "");
    rows.push_back({splitter.line(), std::move(cells), known, filled});
  }
  return rows;
}

struct Candidate {
  TableLayout layout;
  std::size_t even_rows = 0;  ///< Rows of the usual width, if that is more than one cell.

  [[nodiscard]] auto score() const {
    return std::tuple(layout.names_known, even_rows, layout.columns.size());
  }
};

Candidate try_delimiter(std::string_view head, const std::string& delimiter, const NameTable& names) {
  std::vector<HeadRow> rows = head_rows(head, delimiter, names);
  Candidate candidate{{delimiter}};
  if (rows.empty()) return candidate;
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const HeadRow& row : rows) ++rows_by_width[row.cells.size()];
  const auto usual = std::ranges::max_element(rows_by_width, {},
                                              [](auto each) { return std::pair(each.second, each.first); });
  const std::size_t width = usual->first;
  const auto header = std::ranges::max_element(rows, {}, [&](const HeadRow& row) {
    // A spreadsheet pads a title to the table's width, so a lone cell does not make a header.
    const bool full = row.cells.size() == width && row.cells_filled * 2 >= width;
    return std::tuple(full || row.names_known > 1 ? row.names_known : 0, full);
  });
  candidate.even_rows = width > 1 ? usual->second : 0;
  candidate.layout = {delimiter, header->line, std::move(header->cells), header->names_known};
  for (auto row = header + 1; row != rows.end() && candidate.layout.samples.size() < kSampleRows; ++row) {
    candidate.layout.samples.push_back(std::move(row->cells));
  }
  return candidate;
}

}  // namespace

void TableLayout::use_columns(std::vector<std::string> names) {
  samples.insert(samples.begin(), std::exchange(columns, std::move(names)));
  header_line = 0;
}

std::size_t TableLayout::column_named(const std::string& name) const {
  auto found = std::ranges::find(columns, name);
  if (found == columns.end()) found = std::ranges::find(columns, folded(name), folded);
  return found == columns.end() ? NameTable::kNone : static_cast<std::size_t>(found - columns.begin());
}

std::string TableLayout::in_words() const {
  return fmt::format(
      "a table separated by {}, {}", delimiter == "\t" ? "tabs" : excerpt(delimiter),
      header_line == 0 ? "without a header" : fmt::format("with its header on line {}", header_line));
}

TableLayout find_table_layout(std::string_view head, const std::vector<FieldShape>& wanted,
                              const std::string& delimiter) {
  const NameTable names(wanted);
  if (!delimiter.empty()) return try_delimiter(head, delimiter, names).layout;
  // Where they do equally well, the one that is least likely to occur within a cell wins.
  std::vector<Candidate> candidates;
  for (const char* each : {"\t", "::", ";", ",", "|"}) candidates.push_back(try_delimiter(head, each, names));
  return std::move(std::ranges::max_element(candidates, {}, &Candidate::score)->layout);
}

}  // namespace freshet::stream
