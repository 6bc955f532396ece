#pragma once

#include "online_models/core/lists.hpp"

namespace freshet {

/// Rows that take memory only once they are written, and give it up when cleared, for one more lookup each.
/// Until then a row reads as T{}. Writing a new row or clearing one invalidates every reference.
template <class T>
class SparseRows {
 public:
  [[nodiscard]] const T& read(Index row) const {
    static constexpr T kBlank{};
    const auto stored = lists_.read(row);
    return stored.empty() ? kBlank : stored.front();
  }
  T& write(Index row) {
    if (const auto stored = lists_.write(row); !stored.empty()) return stored.front();
    return lists_.resize(row, 1).front() = T{};
  }
  void clear(Index row) { lists_.clear(row); }

  [[nodiscard]] std::size_t bytes() const { return lists_.bytes(); }
  void transfer(Archive& archive) { lists_.transfer(archive); }

 private:
  Lists<T> lists_;
};

}  // namespace freshet
