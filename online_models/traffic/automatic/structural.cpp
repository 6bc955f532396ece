// The forecasts of AutoForecasters that need no regression: by the TrendBank and by the Normal.

#include "online_models/traffic/automatic/auto_forecasters.hpp"

namespace freshet::traffic {

void AutoForecasters::observe_trends(Index index, Position position, const Lesson& lesson, bool corrects) {
  constexpr float kQuickGain = 0.7F;
  constexpr float kSlowGain = 0.1F;
  constexpr float kUsualGain = 0.002F;
  constexpr float kLeastSeasonality = 0.02F;
  constexpr float kSeasonalityRange = 0.08F;
  constexpr double kValuesToNarrow = 500;
  const double level = lesson.level;
  Trends& trends = trends_.write(index);
  if (!corrects) trends.of_newest = trends.of_next;
  (corrects ? trends.now : trends.before_newest) = corrects ? trends.before_newest : trends.now;
  Trends::Departure& departure = trends.now;
  approach(departure.quick, level - lesson.normal, kQuickGain);
  approach(departure.slow, level - lesson.normal, kSlowGain);
  approach(departure.usual_slow, std::abs(departure.slow), settling_gain(++departure.count, kUsualGain));
  departure.unlearned = departure.withheld != 0 ? level - lesson.for_trends : 0;
  departure.withheld = level - lesson.for_trends;
  if (lesson.is_abnormal || departure.upset.slots_left > 0) learn_upset(trends, lesson);
  // The bank knows no long season.
  trends.seasonal =
      trends.bank.has_season()
          ? 0
          : std::clamp((lesson.seasonality - kLeastSeasonality) / kSeasonalityRange, 0.0F, 1.0F);
  if (!corrects && trends.seasonal == 1 && departure.count >= kValuesToNarrow)
    trends.bank.narrow(filters_.write(index));
  trends.bank.observe(position, lesson.for_trends, corrects, filters_.write(index));

  // In noise about a constant, the bank sees trends that are too slight to hurt it one step ahead.
  constexpr double kWanderPerChange = 0.25;
  constexpr double kWanderGain = 0.02;
  constexpr double kValuesToTell = 300;
  approach(departure.wander, std::abs(lesson.normal - trends.bank.mean_level()), kWanderGain);
  if (departure.count > kValuesToTell && !trends.bank.has_season())
    trends.stationary = static_cast<float>(
        std::clamp(2 - departure.wander /
                           (kWanderPerChange * presents_.read(index).now.past.mean_change() + kNegligible),
                   0.0, 1.0));
}

void AutoForecasters::learn_upset(Trends& trends, const Lesson& lesson) {
  constexpr std::uint64_t kSlotsUpset = 48;
  constexpr float kGain = 0.3F;
  Trends::Upset& upset = trends.now.upset;
  if (upset.slots_left == 0) {
    upset = {};
  } else {
    approach(upset.error, std::abs(trends.of_newest.level - lesson.level), kGain);
    approach(upset.shifted_error, std::abs(trends.of_newest.shifted - lesson.level), kGain);
  }
  upset.normal = lesson.normal;
  upset.slots_left = lesson.is_abnormal ? kSlotsUpset : upset.slots_left - 1;
}

double AutoForecasters::follow_upset(Index index, double normal) {
  constexpr float kDoubt = 1.5F;
  Trends& trends = trends_.write(index);
  const Trends::Upset& upset = trends.now.upset;
  // A departure grows and shrinks with the normal.
  const double growth = normal > 0 && upset.normal > 0 ? std::clamp(normal / upset.normal, 0.5, 2.0) : 1;
  trends.of_next.shifted = normal + growth * (presents_.read(index).now.past.newest() - upset.normal);
  const double odds = std::pow(upset.error / (kDoubt * upset.shifted_error + kNegligible), 4);
  return std::lerp(trends.of_next.shifted, trends.of_next.level, 1 / (1 + odds));
}

void AutoForecasters::accept(Index index) {
  Trends& trends = trends_.write(index);
  trends.bank.move_by(trends.now.withheld, filters_.write(index));
  Trends::Departure& departure = trends.now;
  departure.quick = departure.slow = departure.withheld = departure.unlearned = 0;
  departure.upset.normal = presents_.read(index).now.past.newest();
  trends.before_newest = departure;
}

/// The forecast that needs no probes, less the base.
float AutoForecasters::structural(Index index, std::size_t band, const Sample<kFarFeatures>& sample) const {
  constexpr float kSlotsOfUpsAndDowns = 48;
  const auto times = static_cast<float>(kBands[band].middle()) / kSlotsOfUpsAndDowns;
  const Trends& trends = trends_.read(index);
  const float normal =
      std::lerp(sample.features[kLastingNormal], sample.features[kNormal], 1 / (1 + times * times));
  return std::lerp(sample.features[kByTrends], normal, std::max(trends.seasonal, trends.stationary));
}

}  // namespace freshet::traffic
