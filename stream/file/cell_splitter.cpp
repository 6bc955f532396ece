#include "stream/file/cell_splitter.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>

#include "stream/input/reading.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

constexpr std::size_t kNeedsMore = std::string_view::npos;
constexpr std::size_t kStrideBytes = 32;

/// A bit for each of the first kStrideBytes that is a line end, a quote or `delimiter`.
std::uint32_t marks_in(const char* bytes, std::size_t size, char delimiter) {
#ifdef __AVX2__
  if (size >= kStrideBytes) {
    const __m256i block = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
    const auto equal = [block](char c) { return _mm256_cmpeq_epi8(block, _mm256_set1_epi8(c)); };
    return static_cast<std::uint32_t>(
        _mm256_movemask_epi8(equal('\n') | equal('\r') | equal('"') | equal(delimiter)));
  }
#endif
  std::uint32_t marks = 0;
  for (std::size_t i = 0; i < std::min(size, kStrideBytes); ++i) {
    if (is_line_end(bytes[i]) || bytes[i] == '"' || bytes[i] == delimiter) marks |= 1U << i;
  }
  return marks;
}

}  // namespace

CellSplitter::CellSplitter(TextWindow& window, std::string delimiter)
    : window_(window), delimiter_(std::move(delimiter)) {}

bool CellSplitter::next() {
  for (;;) {
    if (after_carriage_return_ && !window_.view().empty()) {
      window_.consume(window_.view().front() == '\n' ? 1 : 0);
      after_carriage_return_ = false;
    }
    const std::string_view text = window_.view();
    if (text.empty() && window_.complete()) return false;
    const std::size_t size = split(text);
    if (size == kNeedsMore) {
      window_.extend(next_line_);
      continue;
    }
    row_ = text.substr(0, size);
    line_ = next_line_;
    next_line_ += 1 + line_ends_in_cells_;
    after_carriage_return_ = size < text.size() && text[size] == '\r';
    window_.consume(std::min(size + 1, text.size()));
    if (!cells_[0].empty() || !std::ranges::all_of(cells(), &std::string_view::empty)) return true;
  }
}

[[gnu::always_inline]] inline std::size_t CellSplitter::split(std::string_view text) {
  line_ends_in_cells_ = 0;
  open_quote_ = false;
  const char* const bytes = text.data();
  const char delimiter = delimiter_.front();
  const std::size_t delimiter_size = delimiter_.size();
  std::size_t count = 0;
  std::size_t start = 0;
  for (std::size_t base = 0; base < text.size(); base += kStrideBytes) {
    std::string_view* const cells = room_for(count + kStrideBytes);
    for (auto marks = marks_in(bytes + base, text.size() - base, delimiter); marks != 0; marks &= marks - 1) {
      const std::size_t at = base + static_cast<std::size_t>(std::countr_zero(marks));
      const char mark = bytes[at];
      if (mark == '"') return split_with_quotes(text);
      if (delimiter_size > 1 && (at < start || !ends_cell(text, at))) continue;
      cells[count++] = trimmed({bytes + start, at - start});
      start = at + delimiter_size;
      if (mark != delimiter) {
        cell_count_ = count;
        return at;
      }
    }
  }
  cell_count_ = count;
  add_cell(trimmed(text.substr(start)));
  return window_.complete() ? text.size() : kNeedsMore;
}

inline std::string_view* CellSplitter::room_for(std::size_t count) {
  if (cells_.size() < count) cells_.resize(count);
  return cells_.data();
}

inline void CellSplitter::add_cell(std::string_view cell) {
  room_for(cell_count_ + 1)[cell_count_] = {cell.data(), cell.size()};
  ++cell_count_;
}

std::size_t CellSplitter::split_with_quotes(std::string_view text) {
  cell_count_ = 0;
  cells_with_doubled_quotes_.clear();
  for (std::size_t start = 0, end = 0;; start = end + delimiter_.size()) {
    start = after_spaces(text, start);
    const bool opens_quote = start < text.size() && text[start] == '"';
    end = opens_quote ? add_quoted_cell(text, start) : start;
    if (end == kNeedsMore) return kNeedsMore;
    if (end == start) {
      while (!ends_cell(text, end)) ++end;
      add_cell(trimmed(text.substr(start, end - start)));
      open_quote_ |= opens_quote && std::ranges::count(cells().back(), '"') % 2 != 0;
    }
    if (end == text.size() && !window_.complete()) return kNeedsMore;
    if (end == text.size() || is_line_end(text[end])) {
      undouble_quotes(end);
      return end;
    }
  }
}

std::size_t CellSplitter::add_quoted_cell(std::string_view text, std::size_t start) {
  const std::string_view within_limit = text.substr(0, start + kMaxEventBytes);
  std::size_t close = within_limit.find('"', start + 1);
  const std::size_t first_quote = close;
  while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) {
    close = within_limit.find('"', close + 2);
  }
  const bool sees_enough = window_.complete() || within_limit.size() < text.size();
  if (close == std::string_view::npos) return sees_enough ? start : kNeedsMore;
  const std::size_t end = after_spaces(text, close + 1);
  if (end + delimiter_.size() > text.size() && !window_.complete()) return kNeedsMore;
  if (!ends_cell(text, end)) return start;
  if (close != first_quote) cells_with_doubled_quotes_.push_back(cell_count_);
  add_cell(text.substr(start + 1, close - start - 1));
  line_ends_in_cells_ += std::ranges::count(cells().back(), '\n');
  return end;
}

bool CellSplitter::ends_cell(std::string_view text, std::size_t at) const {
  return at == text.size() || is_line_end(text[at]) ||
         (text[at] == delimiter_.front() &&
          (delimiter_.size() == 1 || text.substr(at).starts_with(delimiter_)));
}

std::size_t CellSplitter::after_spaces(std::string_view text, std::size_t at) const {
  while (at < text.size() && text[at] == ' ' && delimiter_.front() != ' ') ++at;
  return at;
}

void CellSplitter::undouble_quotes(std::size_t row_bytes) {
  if (cells_with_doubled_quotes_.empty()) return;
  undoubled_.clear();
  undoubled_.reserve(row_bytes);  // So that the views into it stay valid.
  for (const std::size_t position : cells_with_doubled_quotes_) {
    std::string_view& cell = cells_[position];
    const std::size_t start = undoubled_.size();
    for (std::size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2 : 1) undoubled_ += cell[at];
    cell = std::string_view(undoubled_).substr(start);
  }
}

}  // namespace freshet::stream
