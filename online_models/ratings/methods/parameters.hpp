#pragma once

#include <cstring>

#include "online_models/core/lists.hpp"
#include "online_models/ratings/methods/arithmetic.hpp"
#include "online_models/ratings/methods/method.hpp"

namespace freshet::ratings {

/// The floats that follow a head in its row of Parameters.
template <class Head>
auto* tail_of(Head& head) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Head>, const float, float>*>(&head + 1);
}

/// Rows at their index: the quickest to reach.
class DirectRows {
 public:
  explicit DirectRows(std::size_t row_bytes) : rows_(row_bytes) {}

  [[nodiscard]] const std::byte* find(Index row) const {
    return row < rows_.size() ? &rows_.read(row) : nullptr;
  }
  std::byte* write(Index row) { return &rows_.write(row); }
  void add(Index row) { rows_.reach(row); }
  void drop(Index row) { rows_.clear(row); }
  void prefetch_place(Index /*row*/) const {}
  [[nodiscard]] std::size_t bytes_per_row() const { return rows_.row_bytes(); }
  void transfer(Archive& archive, const Layout& layout) { rows_.transfer(archive, layout); }

 private:
  Rows<std::byte> rows_;
};

/// Rows kept without holes, so that the memory of evicted users can go to items and ratings, and the
/// reverse. Worth a further lookup where the rows are most of a model. Adding or dropping one may move
/// others.
class PackedRows {
 public:
  explicit PackedRows(std::size_t row_bytes) : row_bytes_(row_bytes) {
    Lists<std::byte> one_row;
    one_row.resize(0, row_bytes);
    bytes_per_row_ = one_row.bytes();
  }

  [[nodiscard]] const std::byte* find(Index row) const { return rows_.read(row).data(); }
  std::byte* write(Index row) { return rows_.write(row).data(); }
  void add(Index row) { rows_.resize(row, row_bytes_); }
  void drop(Index row) { rows_.clear(row); }
  void prefetch_place(Index row) const { rows_.prefetch_place(row); }
  [[nodiscard]] std::size_t bytes_per_row() const { return bytes_per_row_; }
  void transfer(Archive& archive, const Layout& layout) { rows_.transfer(archive, layout); }

 private:
  std::size_t row_bytes_;
  std::size_t bytes_per_row_;
  Lists<std::byte> rows_;
};

/// A row for each user or item: a Head, then as many packets as the settings call for.
template <class Head, class Table>
class Parameters : private Table {
 public:
  explicit Parameters(std::size_t packets)
      : Table(sizeof(Head) + packets * sizeof(Packet)), blank_(sizeof(Head) + packets * sizeof(Packet)) {
    new (blank_.data()) Head{};
  }

  using Table::bytes_per_row, Table::drop, Table::prefetch_place;

  /// A stranger's row, for the owner to fill with priors before any use.
  Head& blank() { return *reinterpret_cast<Head*>(blank_.data()); }

  /// kUnknown reads as a stranger.
  [[nodiscard]] const Head& read(Index row) const {
    const std::byte* found = Table::find(row);
    return *reinterpret_cast<const Head*>(found == nullptr ? blank_.data() : found);
  }
  Head& write(Index row) { return *reinterpret_cast<Head*>(Table::write(row)); }

  void reset(Index row) {
    Table::add(row);
    std::memcpy(Table::write(row), blank_.data(), blank_.size());
  }

  void prefetch(Index row) const {
    const auto* bytes = reinterpret_cast<const std::byte*>(&read(row));
    prefetch_bytes(bytes, blank_.size());
    prefetch_line(bytes + blank_.size() - 1);  // A row need not start where a line does.
  }

  void transfer(Archive& archive) {
    Layout layout = layout_of<Head>();
    layout.has_tail = true;
    Table::transfer(archive, layout);
  }

 private:
  std::vector<std::byte> blank_;
};

}  // namespace freshet::ratings
