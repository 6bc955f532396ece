#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "online_models/core/layout.hpp"
#include "online_models/core/page.hpp"

namespace freshet {

class Archive;

using Index = std::uint32_t;
/// A user or item that the model does not hold.
constexpr Index kUnknown = std::numeric_limits<Index>::max();

/// Untyped storage for Rows.
class RawRows {
 public:
  explicit RawRows(std::size_t row_bytes);
  RawRows(const RawRows& other);
  RawRows& operator=(const RawRows& other) { return *this = RawRows(other); }
  RawRows(RawRows&&) = default;
  RawRows& operator=(RawRows&&) = default;
  ~RawRows() = default;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  [[nodiscard, gnu::always_inline]] const std::byte* read(Index row) const {
    const std::size_t page = page_of(row);
    return access_[page].readable + offset_of(row, page);
  }

  [[gnu::always_inline]] std::byte* write(Index row) {
    const std::size_t page = page_of(row);
    if (access_[page].writable == nullptr) [[unlikely]]
      unshare(page);
    return access_[page].writable + offset_of(row, page);
  }

  void resize(Index rows);
  void clear(Index row);
  void transfer(Archive& archive, const Layout& layout = {});

 private:
  struct Access {
    const std::byte* readable;
    std::byte* writable;  // Null while a copy may share the page.
  };

  /// row / rows_per_page_ by multiplication, exact for 32-bit rows.
  [[nodiscard]] std::size_t page_of(Index row) const {
    assert(row < size_);
    return static_cast<std::size_t>((__uint128_t{reciprocal_} * (std::uint64_t{row} + 1)) >> 64);
  }
  [[nodiscard]] std::size_t offset_of(Index row, std::size_t page) const {
    return (row - page * rows_per_page_) * row_bytes_;
  }
  [[nodiscard]] std::size_t used_bytes(std::size_t page) const;
  void transfer_pages(Archive& archive);
  void add_page();
  void unshare(std::size_t page);

  std::size_t row_bytes_;
  std::size_t page_bytes_;
  std::size_t rows_per_page_;
  std::uint64_t reciprocal_;
  Index size_ = 0;
  mutable std::vector<Access> access_;  // Copying takes the right to write from the original too.
  std::vector<Page> pages_;
};

/// A growing table whose rows each hold `width` values of T. New rows are zero bytes.
///
/// A copy shares pages with its original until either writes to them. So a whole model is frozen in
/// about a millisecond per GiB, and another thread may read the copy while the original learns on.
/// Rows never move on growth, but `write` may move a page: take `write` references before `read` ones.
template <class T>
class Rows {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= kPageAlignment);

 public:
  explicit Rows(std::size_t width = 1) : raw_(width * sizeof(T)) {}

  [[nodiscard]] Index size() const { return raw_.size(); }
  [[nodiscard]] std::size_t row_bytes() const { return raw_.row_bytes(); }

  /// The row's first value.
  [[nodiscard, gnu::always_inline]] const T& read(Index row) const {
    return *reinterpret_cast<const T*>(raw_.read(row));
  }
  [[gnu::always_inline]] T& write(Index row) { return *reinterpret_cast<T*>(raw_.write(row)); }

  void resize(Index rows) { raw_.resize(rows); }
  /// Grows, if need be, so that `row` exists.
  void reach(Index row) {
    if (row >= size()) resize(row + 1);
  }
  void clear(Index row) { raw_.clear(row); }
  /// Grows to reach `to`.
  void copy(Index from, Index to) {
    reach(to);
    std::byte* target = raw_.write(to);
    std::copy_n(raw_.read(from), row_bytes(), target);
  }
  /// Give `layout` only for rows of bytes that hold a struct.
  void transfer(Archive& archive, const Layout& layout = layout_of<T>()) { raw_.transfer(archive, layout); }

 private:
  RawRows raw_;
};

}  // namespace freshet
