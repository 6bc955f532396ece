#pragma once

#include "online_models/catalogue/list_filter.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::catalogue {

/// A copy of the items' vectors at a byte per number, packed so that a million are scanned in about a
/// millisecond. It only shortlists, so it may lag the real vectors a little.
class CoarseVectors {
 public:
  explicit CoarseVectors(std::size_t dimensions)
      : dimensions_(dimensions), blocks_(kLanes * (sizeof(float) + dimensions)) {}

  /// `vector` is finite.
  void set(Index item, std::span<const float> vector);

  /// Offers each allowed item that is near enough, scored by minus its squared distance from `target`.
  void shortlist(std::span<const float> target, const ListFilter& filter, TopK& nearest) const;

  [[nodiscard]] std::size_t bytes_per_item() const { return blocks_.row_bytes() / kLanes; }
  void transfer(Archive& archive) { blocks_.transfer(archive); }

 private:
  static constexpr Index kLanes = 16;

  std::size_t dimensions_;
  Rows<std::int8_t> blocks_;  // For kLanes items: their scales, then their first numbers, their second...
};

}  // namespace freshet::catalogue
