#include "online_models/core/lists.hpp"

#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet {

RawLists::SizeClass& RawLists::size_class(std::size_t number) {
  while (classes_.size() <= number) {
    const std::size_t next = classes_.size();
    const std::size_t words = next < 8 ? next + 1 : (next % 4 + 5) << (next / 4 - 1);
    classes_.push_back({RawRows(8 * words), Rows<Index>()});
  }
  return classes_[number];
}

void RawLists::resize(Index list, std::size_t bytes) {
  assert(bytes <= std::numeric_limits<std::uint32_t>::max());
  const Place old = place_of(list);
  if (bytes == old.bytes) return;
  places_.reach(list);
  Place place{static_cast<std::uint32_t>(bytes), 0};
  if (bytes > 0 && old.bytes > 0 && class_of(bytes) == class_of(old.bytes)) {
    // The spare end of a block stays zero, so that erased data does not linger in snapshots.
    if (bytes < old.bytes) std::ranges::fill(write(list).subspan(bytes), std::byte{});
    places_.write(list).bytes = place.bytes;
    return;
  }
  if (bytes > 0) {
    SizeClass& target = size_class(class_of(bytes));
    place.block = target.blocks.size();
    target.blocks.resize(place.block + 1);
    target.owners.reach(place.block);
    target.owners.write(place.block) = list;
    bytes_ += target.blocks.row_bytes() + sizeof(Index) + sizeof(Place);
    std::ranges::copy(read(list).first(std::min<std::size_t>(bytes, old.bytes)),
                      target.blocks.write(place.block));
  }
  if (old.bytes > 0) free_block(old);
  places_.write(list) = place;
}

void RawLists::free_block(Place place) {
  auto& [blocks, owners] = classes_[class_of(place.bytes)];
  const Index last = blocks.size() - 1;
  if (place.block != last) {
    std::byte* hole = blocks.write(place.block);
    std::memcpy(hole, blocks.read(last), blocks.row_bytes());
    const Index moved = owners.read(last);
    owners.write(place.block) = moved;
    places_.write(moved).block = place.block;
  }
  blocks.resize(last);
  owners.resize(last);
  bytes_ -= blocks.row_bytes() + sizeof(Index) + sizeof(Place);
}

void RawLists::transfer(Archive& archive, const Layout& layout) {
  auto class_count = static_cast<std::uint32_t>(classes_.size());
  std::uint32_t stored_layout = layout.number;
  archive(places_, bytes_, class_count, stored_layout);
  std::optional<Migration> migration;
  if (stored_layout != layout.number) migration = layout.migration(stored_layout);
  Archive::require(class_count <= class_of(std::numeric_limits<std::uint32_t>::max()) + 1,
                   "too many size classes");
  if (archive.loading()) classes_.clear();
  for (std::size_t number = 0; number < class_count; ++number) {
    auto& [blocks, owners] = size_class(number);
    archive(blocks, owners);
  }
  if (archive.loading() && !archive.shares_pages()) check_places();
  if (migration) migrate(*migration);
}

void RawLists::migrate(const Migration& migration) {
  const RawLists old = std::exchange(*this, {});
  places_.resize(old.places_.size());
  for (Index list = 0; list < places_.size(); ++list) {
    if (old.size(list) == 0) continue;
    resize(list, migration.new_size(old.size(list)));
    migration.apply(old.read(list), write(list));
  }
}

void RawLists::check_places() const {
  for (Index list = 0; list < places_.size(); ++list) {
    const Place place = places_.read(list);
    if (place.bytes == 0) continue;
    const std::size_t number = class_of(place.bytes);
    Archive::require(number < classes_.size() && place.block < classes_[number].blocks.size(),
                     "a list lies outside its table");
  }
}

}  // namespace freshet
