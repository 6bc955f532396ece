#include "online_models/traffic/automatic/features.hpp"

#include "online_models/traffic/settings.hpp"

namespace freshet::traffic {
namespace {

template <std::size_t N, class... Values>
void set_features(std::span<float, N> features, Values... values) {
  static_assert(sizeof...(values) == N);
  std::size_t next = 0;
  ((features[next++] = static_cast<float>(values)), ...);
}

/// Moving at a bounded pace, an estimate settles at the median.
void step_towards(double& median, double level, double pace) {
  median += std::clamp(level - median, -pace, pace);
}

}  // namespace

std::size_t Past::choose_seasons(const Seasons& lengths) {
  // A day by minutes, a week by quarters of an hour, and an hour by minutes.
  constexpr std::array<std::uint32_t, kSeasons> kMostBins{1440, 672, 60};
  // A long season comes round seldom, so each visit must count for more.
  constexpr std::array<double, kSeasons> kGains{0.1, 0.3, 0.1};
  // A season of one slot still shows the drift.
  const std::array<double, kSeasons> all{std::max(lengths.shorter, 1.0), lengths.longer, lengths.hour};
  std::uint32_t bins = 0;
  for (std::size_t i = 0; i < kSeasons; ++i) {
    if (all[i] > 0) seasons_[i] = Season(all[i], kMostBins[i], bins, kGains[i]);
    bins += seasons_[i].bins();
  }
  return bins;
}

void Past::enter(std::int64_t wall_slot, std::span<SeasonBin> bins) {
  for (Season& season : seasons_) {
    if (season.bins() > 0) season.enter(wall_slot, bins);
  }
}

void Past::learn(Position position, double level, std::span<SeasonBin> bins) {
  constexpr double kQuickGain = 0.3;
  constexpr double kSlowGain = 0.05;
  constexpr double kSpreadGain = 0.02;
  constexpr double kQuickPace = 0.25;
  constexpr double kSlowPace = 0.03;
  if (count_++ == 0) origin_ = level;
  level -= origin_;
  slot_ = position.slot;
  lowest_ = std::min(lowest_, level);
  highest_ = std::max(highest_, level);
  approach(mean_change_, std::abs(level - lags_[0]), settling_gain(count_, kSpreadGain));
  approach(mean_distance_, std::abs(level - slow_median_), settling_gain(count_, kSpreadGain));
  approach(quick_mean_, level, settling_gain(count_, kQuickGain));
  approach(slow_mean_, level, settling_gain(count_, kSlowGain));
  step_towards(quick_median_, level, kQuickPace * mean_change_);
  step_towards(slow_median_, level, settling_gain(count_, kSlowPace) * mean_distance_);
  lags_ = {level, lags_[0], lags_[1], lags_[2], lags_[3]};
  for (Season& season : seasons_) {
    if (season.bins() > 0) season.learn(position.wall_slot, level, bins);
  }
}

std::pair<double, double> Past::plausible() const {
  const double range = highest_ - lowest_;
  const double lowest = origin_ + lowest_;
  return {lowest < 0 ? lowest - range : std::max(lowest - range, 0.0), origin_ + highest_ + range};
}

SeasonBin Past::from_base(const SeasonBin& bin) const {
  if (bin.visits == 0) return {};
  const auto base = static_cast<float>(quick_mean_);
  return {bin.usual - base, bin.last - base, bin.before_last - base, bin.visits};
}

SeasonBin Past::from_base(const Season& season, Position target, std::span<const SeasonBin> bins) const {
  return season.bins() > 0 ? from_base(bins[season.place_of(target.wall_slot)]) : SeasonBin{};
}

void Past::far_features(Position target, std::span<const SeasonBin> bins,
                        std::span<float, kFarFeatures> features) const {
  const Season& season = seasons_[kShort];
  const std::uint32_t place = season.place_of(target.wall_slot);
  const SeasonBin in_short = from_base(bins[place]);
  const SeasonBin in_long = from_base(seasons_[kLong], target, bins);
  const Season::Departure& off_short = season.departure();
  const Season::Departure& off_long = seasons_[kLong].departure();
  const bool known = in_short.visits > 0;
  const double drift = off_short.drift * season.cycles_in(std::min(slots_to(target), kLongestHorizon));

  // A departure from the season tends to grow and shrink with the season's own level.
  const double usual_then = base() + in_short.usual;
  const double usual_now = newest() - off_short.from_usual;
  const bool grows = known && usual_then > 0 && usual_now > 0;
  const double growth = grows ? (usual_then - usual_now) / (usual_then + usual_now) : 0;

  set_features(features, lags_[0] - quick_mean_, slow_median_ - quick_mean_, in_short.usual, in_short.last,
               in_short.last + drift, in_long.usual, in_long.last, slow_mean_ - quick_mean_,
               in_short.before_last, known ? season.usual_around(place, bins) - quick_mean_ : 0,
               off_short.from_usual, off_short.lately_from_usual, growth * off_short.lately_from_usual,
               off_long.from_usual, off_long.lately_from_usual,
               from_base(seasons_[kHour], target, bins).usual);
}

void Past::near_features(Position target, std::span<const SeasonBin> bins, double surprise,
                         std::span<float, kNearFeatures> features) const {
  far_features(target, bins, features.first<kFarFeatures>());
  const Season& longer = seasons_[kLong];
  const bool known = from_base(longer, target, bins).visits > 0;
  const Season::Departure& off_short = seasons_[kShort].departure();
  // In parts, because a small move, a leap and a plunge do not last equally long.
  const double move = lags_[0] - quick_mean_;
  set_features(features.last<kNearFeatures - kFarFeatures>(), lags_[1] - quick_mean_, lags_[2] - quick_mean_,
               lags_[3] - quick_mean_, lags_[4] - quick_mean_, quick_median_ - quick_mean_,
               std::clamp(move, -mean_change_, mean_change_), std::max(move - mean_change_, 0.0),
               mean_change_, surprise, off_short.from_usual_before, off_short.from_last,
               off_short.lately_from_last, longer.departure().from_last,
               known ? longer.usual_around(longer.place_of(target.wall_slot), bins) - quick_mean_ : 0,
               from_base(seasons_[kHour], target, bins).last, seasons_[kHour].departure().from_usual);
}

}  // namespace freshet::traffic
