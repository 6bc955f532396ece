#include "online_models/sequence/items.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "online_models/core/archive.hpp"

namespace freshet::sequence {

Index Items::reservoir_capacity() const {
  constexpr std::uint64_t kSmallestReservoir =
      3000;  // Or a few items' popularity would be only who played last.
  constexpr std::uint64_t kLargestReservoir = 1U << 30;  // Leaves room for the items in a 32-bit draw.
  return static_cast<Index>(
      size_ == 0 ? 0 : std::clamp(kReservoirPlaysPerItem * size_, kSmallestReservoir, kLargestReservoir));
}

std::size_t Items::draw(std::span<Index> drawn, bool by_popularity, Random& random) const {
  const Index tickets = end() + (by_popularity ? reservoir_.size() : 0);
  Index reservoir_place = random.below(reservoir_.size());
  std::size_t count = 0;
  for (std::size_t attempt = 0; attempt < drawn.size(); ++attempt) {
    if (const Index ticket = random.below(tickets); ticket < end()) {
      if (size_ == end() || live(ticket)) drawn[count++] = ticket;
    } else {
      // The reservoir is shuffled, so a run of it is a fair sample, and costs few cache misses.
      reservoir_place = reservoir_place + 1 == reservoir_.size() ? 0 : reservoir_place + 1;
      if (const ItemRef item = reservoir_.read(reservoir_place); current(item)) drawn[count++] = item.index;
    }
  }
  return count;
}

void Items::add(Index item) {
  facts_.reach(item);
  last_serial_ = serial_after(last_serial_);
  facts_.write(item).serial = last_serial_;
  ++size_;
}

void Items::count_play(Index item, Random& random) {
  facts_.write(item).last_played = static_cast<std::uint32_t>(++plays_);
  const bool grows = reservoir_.size() < reservoir_capacity();
  if (grows) reservoir_.resize(reservoir_.size() + 1);
  const Index place = random.below(reservoir_.size());
  const ItemRef displaced = std::exchange(reservoir_.write(place), ref(item));
  if (!grows) {
    uncount(displaced);
  } else if (place != reservoir_.size() - 1) {
    reservoir_.write(reservoir_.size() - 1) = displaced;
  }
  recount(item, +1);
}

void Items::remove(Index item) {
  if (const std::size_t place = chart_place(item); place < chart_size_) {
    std::shift_left(chart_.begin() + place, chart_.begin() + chart_size_, 1);
    chart_[--chart_size_] = {};
  }
  facts_.clear(item);
  --size_;
  any_removed_ = true;
  while (reservoir_.size() > reservoir_capacity()) {
    uncount(reservoir_.read(reservoir_.size() - 1));
    reservoir_.resize(reservoir_.size() - 1);
  }
}

std::size_t Items::chart_place(Index item) const {
  return std::ranges::find(chart(), item, &ItemRef::index) - chart().begin();
}

void Items::uncount(ItemRef item) {
  if (current(item)) recount(item.index, -1);
}

void Items::recount(Index item, int change) {
  Facts& changed = facts_.write(item);
  const std::uint32_t plays = changed.recent_plays += change;
  changed.log_popularity = std::log(static_cast<float>(plays + 1));

  const auto plays_at = [&](std::size_t place) { return facts(chart_[place].index).recent_plays; };
  const bool full = chart_size_ == kChartLength;
  if (full && plays + 1 < plays_at(kChartLength - 1)) return;
  std::size_t place = chart_place(item);
  if (place == chart_size_) {
    if (full && plays <= plays_at(kChartLength - 1)) return;
    place = full ? kChartLength - 1 : chart_size_++;
  }
  for (; place > 0 && plays_at(place - 1) < plays; --place) chart_[place] = chart_[place - 1];
  for (; place + 1 < chart_size_ && plays_at(place + 1) > plays; ++place) chart_[place] = chart_[place + 1];
  chart_[place] = ref(item);
}

void Items::transfer(Archive& archive) {
  archive.section("sequence.items", 1);
  archive(facts_, reservoir_, chart_, chart_size_, size_, last_serial_, plays_, any_removed_);
  Archive::require(chart_size_ <= kChartLength && size_ <= end(), "the items' counts do not agree");
}

}  // namespace freshet::sequence
