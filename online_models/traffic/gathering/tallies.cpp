#include "online_models/traffic/gathering/tallies.hpp"

#include "online_models/core/archive.hpp"

namespace freshet::traffic {

std::size_t Tallies::place_of(Index index, std::int64_t slot) const {
  const auto tallies = read(index);
  if (!tallies.empty() && tallies.back().slot == slot) [[likely]]
    return tallies.size() - 1;
  return std::ranges::lower_bound(tallies, slot, {}, &Tally::slot) - tallies.begin();
}

Tally& Tallies::add(Index index, std::int64_t slot, std::int64_t ts_ms, double value) {
  const std::size_t place = place_of(index, slot);
  if (const auto tallies = read(index); place == tallies.size() || tallies[place].slot != slot)
    tallies_.insert(index, place, {slot, 0, 0, ts_ms, 0, 0, 0});
  Tally& tally = write(index)[place];
  switch (aggregate_) {
    case Aggregate::max:
      tally.total = tally.events == 0 ? value : std::max(tally.total, value);
      break;
    case Aggregate::min:
      tally.total = tally.events == 0 ? value : std::min(tally.total, value);
      break;
    case Aggregate::last:
      if (ts_ms >= tally.newest_ms) tally.total = value;
      break;
    case Aggregate::percentile:
      count_in_bin(index, place, value);
      break;
    default:
      tally.total += aggregate_ == Aggregate::count ? 1 : value;
  }
  ++tally.events;
  tally.newest_ms = std::max(tally.newest_ms, ts_ms);
  return tally;
}

/// From the end, near which nearly all events fall.
std::size_t Tallies::first_bin(Index index, std::size_t place) const {
  std::size_t first = bins_.size(index);
  for (const Tally& tally : read(index).subspan(place)) first -= tally.bins;
  return first;
}

void Tallies::count_in_bin(Index index, std::size_t place, double value) {
  Tally& tally = write(index)[place];
  const float rounded = histogram::bin_value(value);
  const std::size_t first = first_bin(index, place);
  const auto bins = bins_.write(index).subspan(first, tally.bins);
  const auto bin = std::ranges::lower_bound(bins, rounded, {}, &histogram::Bin::value);
  if (bin != bins.end() && bin->value == rounded) {
    bin->count += bin->count < std::numeric_limits<std::uint32_t>::max() ? 1 : 0;
    return;
  }
  bins_.insert(index, first + (bin - bins.begin()), {rounded, 1});
  ++tally.bins;
}

double Tallies::value(Index index, std::size_t place) const {
  const Tally& tally = read(index)[place];
  double value = tally.total;
  if (aggregate_ == Aggregate::mean) value /= static_cast<double>(tally.events);
  if (aggregate_ == Aggregate::percentile)
    value = histogram::percentile(bins_.read(index).subspan(first_bin(index, place), tally.bins), percent_);
  return std::clamp(value, -kLargestValue, kLargestValue);
}

void Tallies::drop_first(Index index, std::size_t count) {
  bins_.drop_first(index, first_bin(index, count));
  tallies_.drop_first(index, count);
}

void Tallies::assign(Index index, const Tallies& other, Index other_index) {
  tallies_.assign(index, other.read(other_index));
  bins_.assign(index, other.bins_.read(other_index));
}

bool Tallies::is_consistent(Index index) const {
  return first_bin(index, 0) == 0 && std::ranges::all_of(read(index), [this](const Tally& tally) {
           return (tally.bins > 0) == (aggregate_ == Aggregate::percentile);
         });
}

void Tallies::transfer(Archive& archive) { archive(tallies_, bins_); }

}  // namespace freshet::traffic
