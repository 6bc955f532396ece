#pragma once

#include <array>
#include <cmath>

#include "online_models/catalogue/catalogue.hpp"
#include "online_models/core/random.hpp"

namespace freshet::catalogue {

/// Calls `visit(described)` for the items that have `tag`. Of many, it takes the last and a random stretch,
/// each of `count` and a few more.
template <class Visit>
void sample_members(const Catalogue& catalogue, Index tag, std::size_t count, Random& random, Visit visit) {
  constexpr std::size_t kFew = 32;
  const std::size_t size = catalogue.count_tagged(tag);
  const std::size_t last = std::min(size, count + kFew);
  const std::size_t stretch = std::min(size - last, count + kFew);
  const std::size_t start = random.below(size - last - stretch + 1);
  for (std::size_t i = 0; i < stretch; ++i) visit(catalogue.member(tag, start + i));
  for (std::size_t i = size - last; i < size; ++i) visit(catalogue.member(tag, i));
}

/// Some items' tags, each weighed by its rarity, for a cosine with other items' tags.
class TagProfile {
 public:
  static constexpr std::size_t kMostTags = 96;
  struct Weighted {
    Index tag;
    float weight;
  };

  explicit TagProfile(const Catalogue& catalogue) : catalogue_(catalogue) {}

  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  /// Tags beyond the first kMostTags are left out.
  void add(Catalogue::Tags tags, float weight);
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// From 0 to the sum of the weights.
  [[nodiscard]] float overlap(Catalogue::Tags tags) const {
    float sum = 0;
    for (const auto membership : tags) sum += products_[cells_[cell_of(membership.tag)]];
    return sum / std::sqrt(static_cast<float>(std::max<std::size_t>(tags.size(), 1)));
  }
  /// Up to `count` tags, the most telling first.
  [[nodiscard]] std::vector<Weighted> heaviest(std::size_t count) const;
  /// `sample_members` of its most telling tags, so some items twice.
  template <class Visit>
  void sample_kin(std::size_t count, Random& random, Visit visit) const {
    constexpr std::size_t kTags = 3;
    for (const Weighted own : heaviest(kTags)) sample_members(catalogue_, own.tag, count, random, visit);
  }

 private:
  static constexpr std::size_t kCells = 512;

  [[nodiscard]] std::size_t cell_of(Index tag) const {
    std::size_t cell = tag % kCells;
    while (cells_[cell] != 0 && tags_[cells_[cell]] != tag) cell = (cell + 1) % kCells;
    return cell;
  }

  const Catalogue& catalogue_;
  std::size_t size_ = 0;
  std::array<std::uint8_t, kCells> cells_{};  // A tag's number, from 1.
  std::array<Index, kMostTags + 1> tags_;
  std::array<float, kMostTags + 1> products_{};
};

}  // namespace freshet::catalogue
