#pragma once

#include <array>

#include "online_models/core/layout.hpp"
#include "online_models/traffic/automatic/season.hpp"
#include "online_models/traffic/time/seasons.hpp"

namespace freshet::traffic {

constexpr std::size_t kFarFeatures = 16;
constexpr std::size_t kNearFeatures = 32;

/// The features that come first, each a forecast in itself, less the base.
enum SimpleForecast : std::uint8_t {
  kNewest,
  kMedian,
  kShortUsual,
  kShortLast,
  kShortLastWithDrift,
  kLongUsual,
  kLongLast,
  kSimpleForecasts
};
/// The places of Hints among the far features.
enum HintPlace : std::uint8_t { kByTrends = 8, kNormal = 11, kLastingNormal = 12, kLastingDeparture = 15 };

/// What other models say of a slot beyond the next.
struct Hints {
  double by_trends;
  double normal;
  double lasting_normal;
  double departure;          ///< Of the newest levels from their normal.
  double lasting_departure;  ///< The part of a longer one that is beyond the usual.
};

/// All that `auto` remembers of a series' levels, apart from its seasons' bins, and the features that it
/// draws from that. Starts as zero bytes.
class Past {
 public:
  /// Returns how many bins it needs.
  std::size_t choose_seasons(const Seasons& lengths);

  /// Call it before `learn` for a new slot.
  void enter(std::int64_t wall_slot, std::span<SeasonBin> bins);
  /// The seasons learn `usual` in place of the level.
  void learn(Position position, double level, double usual, std::span<SeasonBin> bins);

  /// The level that features and forecasts are measured from: a quick exponential mean.
  [[nodiscard]] double base() const { return origin_ + quick_mean_; }
  [[nodiscard]] double mean_change() const { return mean_change_; }
  [[nodiscard]] double origin() const { return origin_; }
  [[nodiscard]] double newest() const { return origin_ + lags_[0]; }
  [[nodiscard]] std::int64_t slots_to(Position target) const { return target.slot - slot_; }
  /// The range that a forecast must keep to: that of the levels seen, widened by its own width each way.
  [[nodiscard]] std::pair<double, double> plausible() const;

  static constexpr std::size_t kSeasons = 3;
  [[nodiscard]] const std::array<Season, kSeasons>& seasons() const { return seasons_; }
  [[nodiscard]] const Season& short_season() const { return seasons_[kShort]; }

  /// Whether the newest slot's time in the long season has been visited before.
  [[nodiscard]] bool has_come_round(std::span<const SeasonBin> bins) const;

  /// For any horizon.
  void far_features(Position target, std::span<const SeasonBin> bins, const Hints& hints,
                    std::span<float, kFarFeatures> features) const;
  /// For the next slot. `surprise` is the newest level less its forecast.
  void near_features(Position target, std::span<const SeasonBin> bins, double surprise,
                     std::span<float, kNearFeatures> features) const;

 private:
  enum : std::uint8_t { kShort, kLong, kHour };

  struct Readings;
  [[nodiscard]] Readings read(Position target, std::span<const SeasonBin> bins) const;
  /// A bin that has had no visit reads as the base.
  [[nodiscard]] SeasonBin from_base(const SeasonBin& bin) const;
  [[nodiscard]] SeasonBin from_base(const Season& season, Position target,
                                    std::span<const SeasonBin> bins) const;

  // Every level below is measured from the first, so that floats keep the detail of a series near 1e9.
  double origin_;
  std::array<double, 5> lags_;
  double quick_mean_;
  double slow_mean_;
  double quick_median_;
  double slow_median_;
  double mean_change_;
  double mean_distance_;  // From the slow median.
  double lowest_;
  double highest_;
  double count_;
  std::int64_t slot_;
  std::array<Season, kSeasons> seasons_;

  FRESHET_FIELDS(Past, origin_, lags_, quick_mean_, slow_mean_, quick_median_, slow_median_, mean_change_,
                 mean_distance_, lowest_, highest_, count_, slot_, seasons_)
};

}  // namespace freshet::traffic
