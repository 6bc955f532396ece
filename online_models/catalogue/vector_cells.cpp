#include "online_models/catalogue/vector_cells.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "online_models/core/archive.hpp"
#include "online_models/core/simd.hpp"

namespace freshet::catalogue {
namespace {

Index item_in(const float* entry) {
  Index item = 0;
  std::memcpy(&item, entry, sizeof item);
  return item;
}

float length_of(std::span<const float> vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
}

}  // namespace

/// The slack keeps a cell whose size wavers from being copied back and forth.
void VectorCells::resize_cell(Index cell, Index size) {
  constexpr std::size_t kLeastSpare = 8;
  const std::size_t room = cells_.size(cell) / width_;
  if (size > room || size + kLeastSpare < room / 2)
    cells_.resize(cell, (size + size / 4 + kLeastSpare) * width_);
  sizes_[cell] = size;
}

/// Moves the cell's last entry into the gap.
void VectorCells::vacate(Place place) {
  const Index cell = place.cell_plus_one - 1;
  float* gap = entry_at(place);
  std::memmove(gap, entry_at({place.cell_plus_one, sizes_[cell] - 1}), width_ * sizeof(float));
  places_.write(item_in(gap)) = place;
  resize_cell(cell, sizes_[cell] - 1);
}

void VectorCells::set(Index item, std::span<const float> vector) {
  Index cell = 0;
  for (std::size_t k = 0; k < std::min(kSigns, vector.size()); ++k) cell |= Index{vector[k] > 0} << k;
  const float length = length_of(vector);
  for (const float start : std::span(kShellStarts).subspan(1)) cell += Index{length >= start} << kSigns;
  places_.reach(item);
  Place place = places_.read(item);
  if (place.cell_plus_one != cell + 1) {
    if (place.cell_plus_one != 0) vacate(place);
    place = places_.write(item) = {cell + 1, sizes_[cell]};
    resize_cell(cell, place.position + 1);
  }
  float* entry = entry_at(place);
  std::memcpy(entry, &item, sizeof item);
  std::ranges::copy(vector, entry + 1);
}

/// The nearest point of the cell lies along the target without the numbers whose signs are not the cell's.
float VectorCells::least_squared_distance(Index cell, std::span<const float> target) {
  float across = 0;
  float along = 0;
  for (std::size_t k = 0; k < target.size(); ++k) {
    (k < kSigns && ((cell >> k & 1) != 0) != (target[k] > 0) ? across : along) += target[k] * target[k];
  }
  const float length = std::sqrt(along);
  const std::size_t shell = cell >> kSigns;
  const float end = shell + 1 < kShellStarts.size() ? kShellStarts[shell + 1] : length;
  const float gap = std::max({kShellStarts[shell] - length, length - end, 0.0F});
  return across + gap * gap;
}

void VectorCells::search(std::span<const float> target, const ListFilter& filter, TopK& nearest) const {
  static_assert(kSigns == kPacketSize, "entries are padded to a multiple of kSigns");
  std::vector<float> wanted(width_ - 1);
  std::ranges::copy(target, wanted.begin());
  std::vector<Scored> bounds;
  for (Index cell = 0; cell < kCells; ++cell) {
    if (sizes_[cell] > 0) bounds.push_back({-least_squared_distance(cell, target), cell});
  }
  std::ranges::sort(bounds, std::greater(), &Scored::score);

  for (const auto [bound, cell] : bounds) {
    if (bound <= nearest.threshold()) break;
    const auto entries = cells_.read(cell);
    for (std::size_t at = 0; at < sizes_[cell] * width_; at += width_) {
      Packet squares = Packet::Zero();
      for (std::size_t k = 0; k < wanted.size(); k += kPacketSize)
        squares += (packet(&entries[at + 1 + k]) - packet(&wanted[k])).square();
      const float score = -squares.sum();
      if (score > nearest.threshold() && filter.allows(item_in(&entries[at])))
        nearest.offer(score, item_in(&entries[at]));
    }
  }
}

void VectorCells::transfer(Archive& archive) {
  archive(cells_, sizes_, places_);
  for (Index cell = 0; cell < kCells; ++cell) {
    Archive::require(sizes_[cell] * width_ <= cells_.size(cell), "a cell of vectors is cut short");
  }
}

}  // namespace freshet::catalogue
