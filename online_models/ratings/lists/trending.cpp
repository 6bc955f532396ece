#include "online_models/ratings/lists/trending.hpp"

#include <cmath>

#include "online_models/core/archive.hpp"

namespace freshet::ratings {
namespace {

constexpr std::size_t kLeastLeaders = 1024;
/// Counts fade at least this often even if time stands still, since a float stops counting at 16 million.
constexpr std::int64_t kLongestHalfLifeRatings = 4'000'000;

}  // namespace

void Trending::advance_to(std::int64_t ts_ms) {
  constexpr std::int64_t kLongestGapMs = 86'400'000;  // A longer one is a hole in the data.
  const auto gap_ms = static_cast<float>(gaps_ == 0 ? 0 : std::min(ts_ms - clock_ms_, kLongestGapMs));
  gaps_ = std::min(gaps_ + 1, half_life_.ratings);
  mean_gap_ms_ += (gap_ms + 1 - mean_gap_ms_) / static_cast<float>(gaps_);
  clock_ms_ = ts_ms;
}

float Trending::worth_at_age(std::int64_t age_ms) const {
  constexpr float kLongestHalfLifeMs = 365 * 86'400'000.0F;
  constexpr float kMostHalvings = 24;
  const float by_ratings =
      std::min(mean_gap_ms_ * static_cast<float>(half_life_.ratings), kLongestHalfLifeMs);
  const float half_life_ms = std::max({by_ratings, static_cast<float>(half_life_.ms), 1.0F});
  return std::exp2(-std::min(static_cast<float>(age_ms) / half_life_ms, kMostHalvings));
}

float Trending::count_in(Weight weight) const {
  return weight < offset() + kOctave ? 0
                                     : std::bit_cast<float>(static_cast<std::uint32_t>(weight - offset()));
}

void Trending::uncount(Index item, std::int64_t ts_ms) {
  Entry& entry = entries_.write(item);
  const float left =
      count_in(entry.weight) - worth_at_age(std::max<std::int64_t>(clock_ms_ - ts_ms, 0)) * unit_;
  if (!(left > 0)) return clear(item);
  entry.weight = bits_of(left) + offset();
  if (entry.place != 0) leaders_[entry.place - 1].weight = entry.weight;
}

void Trending::count(Index item, std::int64_t ts_ms) {
  constexpr float kLeastWorthToFadeOthers = 0.5F;
  const float worth = ts_ms >= clock_ms_ ? 1 : worth_at_age(clock_ms_ - ts_ms);
  if (worth >= kLeastWorthToFadeOthers) {
    advance_to(std::max(ts_ms, clock_ms_));
    if (++ratings_since_step_ * kStepsPerHalfLife >= half_life_.ratings) fade();
  }
  Entry& entry = entries_.write(item);
  entry.weight = bits_of(count_in(entry.weight) + worth * unit_) + offset();
  if (entry.place != 0) {
    leaders_[entry.place - 1].weight = entry.weight;
  } else if (entry.weight > bar_) {
    leaders_.push_back({entry.weight, item});
    entry.place = leaders_.size();
    if (leaders_.size() == 2 * kLeastLeaders) cut_leaders();
  }
}

void Trending::fade() {
  // Quiet time is saved up for a burst, but no more than a half-life of it.
  const std::int64_t due_ms =
      std::max(stepped_to_ms_, clock_ms_ - half_life_.ms) + half_life_.ms / kStepsPerHalfLife;
  if (due_ms > clock_ms_ && ratings_since_step_ * kStepsPerHalfLife < kLongestHalfLifeRatings) return;
  stepped_to_ms_ = std::min(due_ms, clock_ms_);
  ratings_since_step_ = 0;
  unit_ = std::exp2(static_cast<float>(++steps_ % kStepsPerHalfLife) / kStepsPerHalfLife);
}

void Trending::cut_leaders() {
  const auto heavier = [](const Leader& a, const Leader& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.item < b.item;
  };
  // Lists are quicker with the very first in order. Sorting all would cost a rating more than learning it.
  constexpr std::ptrdiff_t kOrdered = 64;
  const auto first = leaders_.begin();
  std::nth_element(first, first + kLeastLeaders, leaders_.end(), heavier);
  std::nth_element(first, first + kOrdered, first + kLeastLeaders, heavier);
  std::sort(first, first + kOrdered, heavier);
  for (std::size_t place = 0; place < leaders_.size(); ++place) {
    entries_.write(leaders_[place].item).place = place < kLeastLeaders ? place + 1 : 0;
  }
  bar_ = leaders_[kLeastLeaders].weight;
  leaders_.resize(kLeastLeaders);
}

void Trending::clear(Index item) {
  if (const std::uint64_t place = entries_.read(item).place; place != 0) {
    leaders_[place - 1] = leaders_.back();
    entries_.write(leaders_.back().item).place = place;
    leaders_.pop_back();
  }
  entries_.clear(item);
}

void Trending::transfer(Archive& archive, std::int64_t clock_ms) {
  if (archive.section("trending", 2, {.oldest = 1}) > 1) {
    archive(clock_ms_, gaps_, mean_gap_ms_);
  } else {
    clock_ms_ = clock_ms;
  }
  archive(entries_, leaders_, bar_, steps_, ratings_since_step_, stepped_to_ms_, unit_);
}

}  // namespace freshet::ratings
