#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "stream/file/text_window.hpp"

namespace freshet::stream {

/// Cuts a text into rows and cells as RFC 4180 does, with any delimiter and any line end. Spaces around a
/// cell are dropped, and so are blank rows. A quote that does not enclose a whole cell is part of its text.
/// Throws InputError.
class CellSplitter {
 public:
  CellSplitter(TextWindow& window, std::string delimiter);

  /// Moves to the next row, if there is one.
  bool next();
  [[nodiscard]] std::span<const std::string_view> cells() const { return {cells_.data(), cell_count_}; }
  [[nodiscard]] std::string_view row() const { return row_; }
  [[nodiscard]] std::int64_t line() const { return line_; }
  /// Whether a cell opens a quote and does not close it.
  [[nodiscard]] bool has_open_quote() const { return open_quote_; }
  /// Whether there is text beyond the first `columns` cells.
  [[nodiscard]] bool overflows(std::size_t columns) const {
    return cell_count_ > columns && !std::ranges::all_of(cells().subspan(columns), &std::string_view::empty);
  }

 private:
  /// These give the length of the row that `text` starts with, or npos if `text` may not hold all of it.
  std::size_t split(std::string_view text);
  std::size_t split_with_quotes(std::string_view text);
  /// Adds the cell whose opening quote is at `start`. Gives its end, `start` if the quotes do not enclose a
  /// cell, or npos.
  std::size_t add_quoted_cell(std::string_view text, std::size_t start);
  [[nodiscard]] bool ends_cell(std::string_view text, std::size_t at) const;
  [[nodiscard]] std::size_t after_spaces(std::string_view text, std::size_t at) const;
  std::string_view* room_for(std::size_t count);
  void add_cell(std::string_view cell);
  void undouble_quotes(std::size_t row_bytes);

  TextWindow& window_;
  std::string delimiter_;
  std::vector<std::string_view> cells_;  ///< Only grows, so that the inner loop need not check for room.
  std::size_t cell_count_ = 0;
  std::vector<std::size_t> cells_with_doubled_quotes_;
  std::string undoubled_;
  std::string_view row_;
  std::int64_t line_ = 0;
  std::int64_t next_line_ = 1;
  std::int64_t line_ends_in_cells_ = 0;
  bool after_carriage_return_ = false;
  bool open_quote_ = false;
};

}  // namespace freshet::stream
