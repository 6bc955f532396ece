#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace freshet::patterns {

/// The length of the longest sequence that both hold in order, with gaps allowed:
///
///     L[i,j] = a_i == b_j ? L[i−1,j−1] + 1 : max(L[i−1,j], L[i,j−1])
template <class Symbol>
std::size_t longest_common_subsequence(std::span<const Symbol> a, std::span<const Symbol> b) {
  std::vector<std::uint32_t> row(b.size() + 1);
  for (const Symbol& symbol : a) {
    std::uint32_t diagonal = 0;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], symbol == b[j - 1] ? diagonal + 1 : std::max(row[j], row[j - 1]));
    }
  }
  return row.back();
}

}  // namespace freshet::patterns
