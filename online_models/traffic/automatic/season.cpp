#include "online_models/traffic/automatic/season.hpp"

namespace freshet::traffic {

float Season::usual_around(std::uint32_t place, std::span<const SeasonBin> bins) const {
  // In a day, the neighbours lie at least a quarter of an hour apart.
  constexpr std::uint32_t kFinestParts = 96;
  const auto own = this->own(bins);
  const std::uint32_t stride = std::max(bins_ / kFinestParts, 1U);
  std::uint32_t before = place - first_bin_;
  std::uint32_t after = before;
  float sum = bins[place].usual;
  float count = 1;
  for (int pair = bins_ < kFinestParts ? 1 : 2; pair > 0; --pair) {
    before = before >= stride ? before - stride : before + bins_ - stride;
    after = after + stride < bins_ ? after + stride : after + stride - bins_;
    sum += own[before].usual + own[after].usual;
    count += std::min(own[before].visits, 1.0F) + std::min(own[after].visits, 1.0F);
  }
  return sum / count;
}

float Season::without_echo(const SeasonBin& bin) const {
  constexpr float kVisitsToOutvote = 3;
  constexpr float kMeanDepartures = 1.2F;
  if (bin.visits < kVisitsToOutvote) return bin.last;
  const auto room = static_cast<float>(kMeanDepartures * mean_departure_);
  return std::clamp(bin.last, std::min(bin.usual - room, bin.before_last),
                    std::max(bin.usual + room, bin.before_last));
}

void Season::enter(std::int64_t wall_slot, std::span<SeasonBin> bins) {
  const std::uint32_t place = place_of(wall_slot);
  if (visit_slots_ > 0 && place != place_) finish_visit(bins[place_]);
  place_ = place;
}

void Season::learn(std::int64_t wall_slot, double level, double usual, std::span<SeasonBin> bins) {
  constexpr double kLatelyGain = 0.15;
  constexpr double kDriftGain = 0.03;
  constexpr double kMeanDepartureGain = 0.02;
  SeasonBin& bin = bins[place_];
  const bool known = bin.visits > 0;
  Departure& now = departure_;
  now.from_usual_before = now.from_usual;
  now.from_usual = known ? level - bin.usual : 0;
  now.from_last = known ? level - bin.last : 0;
  approach(now.lately_from_usual, now.from_usual, kLatelyGain);
  approach(now.lately_from_last, now.from_last, kLatelyGain);
  approach(now.drift, now.from_last, kDriftGain);
  if (known) {
    approach(mean_departure_, std::abs(now.from_usual), settling_gain(++departures_, kMeanDepartureGain));
  }
  visit_sum_ += usual;
  ++visit_slots_;
  if (place_of(wall_slot + 1) != place_ || bins_ == 1) finish_visit(bin);
}

void Season::finish_visit(SeasonBin& bin) {
  constexpr double kMostMeanDepartures = 1.35;
  constexpr float kVisitsBeforeDoubt = 2;
  const double level = visit_sum_ / visit_slots_;
  if (bin.visits == kVisitsBeforeDoubt) {
    // The first two visits went unchecked. If one was wild, the median of three outvotes it.
    const auto [low, high] = std::minmax(bin.last, bin.before_last);
    bin.usual = std::clamp(static_cast<float>(level), low, high);
  }
  double believed = level;
  if (bin.visits >= kVisitsBeforeDoubt) {
    // One odd visit counts for little, unless the one before it was as odd.
    const double room = kMostMeanDepartures * mean_departure_;
    believed = std::clamp(level, std::min<double>(bin.usual - room, bin.last),
                          std::max<double>(bin.usual + room, bin.last));
  }
  bin.before_last = bin.visits > 0 ? bin.last : static_cast<float>(level);
  bin.last = static_cast<float>(level);
  approach(bin.usual, believed, settling_gain(++bin.visits, gain_));
  visit_sum_ = 0;
  visit_slots_ = 0;
}

}  // namespace freshet::traffic
