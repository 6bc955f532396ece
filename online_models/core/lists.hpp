#pragma once

#include <algorithm>
#include <bit>

#include "online_models/core/prefetch.hpp"
#include "online_models/core/rows.hpp"

namespace freshet {

/// Untyped storage for Lists: one packed table of blocks per size class, with no holes.
class RawLists {
 public:
  [[nodiscard, gnu::always_inline]] std::span<const std::byte> read(Index list) const {
    const Place place = place_of(list);
    if (place.bytes == 0) return {};
    return {classes_[class_of(place.bytes)].blocks.read(place.block), place.bytes};
  }

  [[gnu::always_inline]] std::span<std::byte> write(Index list) {
    const Place place = place_of(list);
    if (place.bytes == 0) return {};
    return {classes_[class_of(place.bytes)].blocks.write(place.block), place.bytes};
  }

  [[nodiscard]] std::size_t size(Index list) const { return place_of(list).bytes; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  void prefetch_place(Index list) const {
    if (list < places_.size()) prefetch_line(&places_.read(list));
  }
  void resize(Index list, std::size_t bytes);
  void transfer(Archive& archive, const Layout& layout);

 private:
  struct Place {
    std::uint32_t bytes;
    Index block;
    FRESHET_LAYOUT(Place, 0, 516259, bytes, block)
  };
  struct SizeClass {
    RawRows blocks;
    Rows<Index> owners;
  };

  /// Capacities go 8, 16, 24, 32, and then in four steps per doubling.
  static std::size_t class_of(std::size_t bytes) {
    const std::size_t words = (bytes - 1) / 8;
    const std::size_t shift = std::bit_width(words | 4) - 3;
    return 4 * shift + (words >> shift);
  }
  [[nodiscard, gnu::always_inline]] Place place_of(Index list) const {
    return list < places_.size() ? places_.read(list) : Place{};
  }
  SizeClass& size_class(std::size_t number);
  void free_block(Place place);
  void check_places() const;
  void migrate(const Migration& migration);

  Rows<Place> places_;
  std::vector<SizeClass> classes_;
  std::uint64_t bytes_ = 0;
};

/// A list of any length for each index, empty at first, and shared with copies as Rows are.
/// Changing the size of any list invalidates every span. Lists of 128 bytes or more are aligned to 32.
template <class T>
class Lists {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 8);

 public:
  [[nodiscard]] std::span<const T> read(Index list) const {
    const auto raw = raw_.read(list);
    return {reinterpret_cast<const T*>(raw.data()), raw.size() / sizeof(T)};
  }
  std::span<T> write(Index list) {
    const auto raw = raw_.write(list);
    return {reinterpret_cast<T*>(raw.data()), raw.size() / sizeof(T)};
  }

  [[nodiscard]] std::size_t size(Index list) const { return raw_.size(list) / sizeof(T); }
  /// Memory held by the lists that are not empty.
  [[nodiscard]] std::size_t bytes() const { return raw_.bytes(); }

  /// Starts loading where a list lies, which `read` and `write` look up first.
  void prefetch_place(Index list) const { raw_.prefetch_place(list); }

  /// Keeps the first values; new ones are zero bytes.
  std::span<T> resize(Index list, std::size_t size) {
    raw_.resize(list, size * sizeof(T));
    return write(list);
  }
  /// `values` must not lie in these lists.
  void assign(Index list, std::span<const T> values) {
    std::ranges::copy(values, resize(list, values.size()).begin());
  }
  void copy(Index from, Index to) {
    const auto target = resize(to, size(from));
    std::ranges::copy(read(from), target.begin());
  }
  std::span<T> insert(Index list, std::size_t place, T value) {
    const auto values = resize(list, size(list) + 1);
    std::shift_right(values.begin() + static_cast<std::ptrdiff_t>(place), values.end(), 1);
    values[place] = value;
    return values;
  }
  void drop_first(Index list, std::size_t count) {
    const auto values = write(list);
    std::shift_left(values.begin(), values.end(), static_cast<std::ptrdiff_t>(count));
    resize(list, values.size() - count);
  }
  void push_back(Index list, T value) { resize(list, size(list) + 1).back() = value; }
  void clear(Index list) { raw_.resize(list, 0); }
  /// Give `layout` only for lists of bytes that hold a struct.
  void transfer(Archive& archive, const Layout& layout = layout_of<T>()) { raw_.transfer(archive, layout); }

 private:
  RawLists raw_;
};

}  // namespace freshet
