#pragma once

#include "online_models/catalogue/list_filter.hpp"
#include "online_models/core/layout.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::catalogue {

/// A copy of the items' vectors, filed in cells by their length and the signs of their first eight numbers.
/// A search passes over each cell that lies too far away as a whole, which among a million items is nearly
/// all, and is still exact.
class VectorCells {
 public:
  explicit VectorCells(std::size_t dimensions) : width_(1 + (dimensions + kSigns - 1) / kSigns * kSigns) {}

  /// `vector` is finite.
  void set(Index item, std::span<const float> vector);

  /// Offers each allowed item that is near enough, scored by minus its squared distance from `target`.
  void search(std::span<const float> target, const ListFilter& filter, TopK& nearest) const;

  [[nodiscard]] std::size_t bytes_per_item() const { return sizeof(Place) + width_ * sizeof(float) * 5 / 4; }
  void transfer(Archive& archive);

 private:
  static constexpr std::size_t kSigns = 8;
  /// Lengths from that of an item just met to that of one with a marked character.
  static constexpr std::array<float, 4> kShellStarts{0, 0.35F, 0.6F, 1};
  static constexpr Index kCells = kShellStarts.size() << kSigns;

  struct Place {
    Index cell_plus_one;  // So that a new row is no place.
    Index position;
    FRESHET_LAYOUT(Place, 0, 349450, cell_plus_one, position)
  };

  static float least_squared_distance(Index cell, std::span<const float> target);
  float* entry_at(Place place) { return &cells_.write(place.cell_plus_one - 1)[place.position * width_]; }
  void resize_cell(Index cell, Index size);
  void vacate(Place place);

  /// Floats in an entry: the bits of the item's index, then its vector padded with zeros to whole packets.
  std::size_t width_;
  Lists<float> cells_;  // With room to spare.
  std::array<Index, kCells> sizes_{};
  Rows<Place> places_;
};

}  // namespace freshet::catalogue
