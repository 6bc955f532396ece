#include "online_models/traffic/automatic/features.hpp"

#include <cstddef>
#include <cstring>

#include "online_models/traffic/settings.hpp"

namespace freshet::traffic {

/// Worked out as a double, and kept as a float.
struct Feature {
  Feature(double exact) : value(static_cast<float>(exact)) {}  // NOLINT(google-explicit-constructor)
  float value;
};

/// Each a forecast in itself, in the order of SimpleForecast. Levels are measured from the base. "Short",
/// "long" and "hour" are the seasons, read at the target's time in them.
struct SimpleFeatures {
  Feature newest;
  Feature slow_median;
  Feature short_usual;
  Feature short_last;
  Feature short_last_with_drift;
  Feature long_usual;
  Feature long_last;
};
static_assert(offsetof(SimpleFeatures, long_last) == kLongLast * sizeof(float) &&
              sizeof(SimpleFeatures) == kSimpleForecasts * sizeof(float));

namespace {

/// For any horizon. A "departure" is how the newest levels lay against a season, or against their normal.
struct FarFeatures {
  SimpleFeatures simple;
  Feature slow_mean;
  Feature by_trends;
  Feature short_usual_smoothed;
  Feature short_departure;
  Feature normal;
  Feature lasting_normal;
  Feature normal_departure;
  Feature hour_usual;
  Feature lasting_departure;
};
static_assert(offsetof(FarFeatures, by_trends) == kByTrends * sizeof(float) &&
              offsetof(FarFeatures, normal) == kNormal * sizeof(float) &&
              offsetof(FarFeatures, lasting_normal) == kLastingNormal * sizeof(float) &&
              offsetof(FarFeatures, lasting_departure) == kLastingDeparture * sizeof(float));

/// For the next slot. Lag 1 is the newest level.
struct NextSlotFeatures {
  SimpleFeatures simple;
  Feature slow_mean;
  Feature short_before_last;
  Feature short_usual_smoothed;
  Feature short_departure;
  Feature short_recent_departure;
  Feature short_recent_departure_by_growth;
  Feature long_departure;
  Feature long_recent_departure;
  Feature hour_usual;
  Feature lag_2;
  Feature lag_3;
  Feature lag_4;
  Feature lag_5;
  Feature quick_median;
  // The newest move in parts, because a small move, a leap and a plunge do not last equally long.
  Feature small_move;
  Feature leap;
  Feature mean_change;
  Feature surprise;
  Feature short_previous_departure;
  Feature short_departure_from_last;
  Feature short_recent_departure_from_last;
  Feature long_departure_from_last;
  Feature long_usual_smoothed;
  Feature hour_last;
  Feature hour_departure;
};

template <std::size_t N, class Named>
void set_features(std::span<float, N> features, const Named& named) {
  static_assert(sizeof named == N * sizeof(float));
  std::memcpy(features.data(), &named, sizeof named);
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
  constexpr std::array<double, kSeasons> kGains{0.1, 0.23, 0.1};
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

void Past::learn(Position position, double level, double usual, std::span<SeasonBin> bins) {
  // The newest level's share in each mean: they span about 3, 20 and 50 slots.
  constexpr double kQuickGain = 0.3;
  constexpr double kSlowGain = 0.05;
  constexpr double kSpreadGain = 0.02;
  // The longest step of each median, in mean changes and in mean distances, so that an outlier says little.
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
    if (season.bins() > 0) season.learn(position.wall_slot, level, usual - origin_, bins);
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

bool Past::has_come_round(std::span<const SeasonBin> bins) const {
  return seasons_[kLong].bins() > 0 && bins[seasons_[kLong].place()].visits > 1;
}

/// The seasons at a target's time.
struct Past::Readings {
  SeasonBin in_short;
  SeasonBin in_long;
  SeasonBin in_hour;
  double short_smoothed;
  SimpleFeatures simple;
};

Past::Readings Past::read(Position target, std::span<const SeasonBin> bins) const {
  const Season& season = seasons_[kShort];
  const std::uint32_t place = season.place_of(target.wall_slot);
  const SeasonBin in_short = from_base(bins[place]);
  const SeasonBin in_long = from_base(seasons_[kLong], target, bins);
  const double drift =
      season.departure().drift * season.cycles_in(std::min(slots_to(target), kLongestNearHorizon));
  return {in_short,
          in_long,
          from_base(seasons_[kHour], target, bins),
          in_short.visits > 0 ? season.usual_around(place, bins) - quick_mean_ : 0,
          {.newest = lags_[0] - quick_mean_,
           .slow_median = slow_median_ - quick_mean_,
           .short_usual = in_short.usual,
           .short_last = in_short.last,
           .short_last_with_drift = in_short.last + drift,
           .long_usual = in_long.usual,
           .long_last = in_long.last}};
}

void Past::far_features(Position target, std::span<const SeasonBin> bins, const Hints& hints,
                        std::span<float, kFarFeatures> features) const {
  Readings at = read(target, bins);
  at.simple.long_last = seasons_[kLong].without_echo(at.in_long);
  set_features(features, FarFeatures{
                             .simple = at.simple,
                             .slow_mean = slow_mean_ - quick_mean_,
                             .by_trends = hints.by_trends - base(),
                             .short_usual_smoothed = at.short_smoothed,
                             .short_departure = seasons_[kShort].departure().from_usual,
                             .normal = hints.normal - base(),
                             .lasting_normal = hints.lasting_normal - base(),
                             .normal_departure = hints.departure,
                             .hour_usual = at.in_hour.usual,
                             .lasting_departure = hints.lasting_departure,
                         });
}

void Past::near_features(Position target, std::span<const SeasonBin> bins, double surprise,
                         std::span<float, kNearFeatures> features) const {
  const Readings at = read(target, bins);
  const Season& longer = seasons_[kLong];
  const bool known = at.in_long.visits > 0;
  const Season::Departure& off_short = seasons_[kShort].departure();
  const double move = lags_[0] - quick_mean_;

  // A departure from the season tends to grow and shrink with the season's own level.
  const double usual_then = base() + at.in_short.usual;
  const double usual_now = newest() - off_short.from_usual;
  const bool grows = at.in_short.visits > 0 && usual_then > 0 && usual_now > 0;
  const double growth = grows ? (usual_then - usual_now) / (usual_then + usual_now) : 0;

  const NextSlotFeatures named{
      .simple = at.simple,
      .slow_mean = slow_mean_ - quick_mean_,
      .short_before_last = at.in_short.before_last,
      .short_usual_smoothed = at.short_smoothed,
      .short_departure = off_short.from_usual,
      .short_recent_departure = off_short.lately_from_usual,
      .short_recent_departure_by_growth = growth * off_short.lately_from_usual,
      .long_departure = longer.departure().from_usual,
      .long_recent_departure = longer.departure().lately_from_usual,
      .hour_usual = at.in_hour.usual,
      .lag_2 = lags_[1] - quick_mean_,
      .lag_3 = lags_[2] - quick_mean_,
      .lag_4 = lags_[3] - quick_mean_,
      .lag_5 = lags_[4] - quick_mean_,
      .quick_median = quick_median_ - quick_mean_,
      .small_move = std::clamp(move, -mean_change_, mean_change_),
      .leap = std::max(move - mean_change_, 0.0),
      .mean_change = mean_change_,
      .surprise = surprise,
      .short_previous_departure = off_short.from_usual_before,
      .short_departure_from_last = off_short.from_last,
      .short_recent_departure_from_last = off_short.lately_from_last,
      .long_departure_from_last = longer.departure().from_last,
      .long_usual_smoothed =
          known ? longer.usual_around(longer.place_of(target.wall_slot), bins) - quick_mean_ : 0,
      .hour_last = at.in_hour.last,
      .hour_departure = seasons_[kHour].departure().from_usual,
  };
  set_features(features, named);
}

}  // namespace freshet::traffic
