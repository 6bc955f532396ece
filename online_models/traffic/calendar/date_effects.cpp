#include "online_models/traffic/calendar/date_effects.hpp"

#include <chrono>

#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {
namespace {

namespace chrono = std::chrono;

constexpr int kMonthDays = 31;
/// So many days count from a month's end, as months differ in length.
constexpr int kLastDays = 3;
/// A month's first four of a weekday and its last: five weeks, with the fourth taken for the last.
constexpr int kMonthWeeks = 5;
constexpr int kDaysBeforeEaster = 7;
constexpr int kEasterDays = 14;
constexpr std::array<int, 5> kFirstPlaces{0, kMonthDays, 13 * kMonthDays,
                                          13 * kMonthDays + 12 * kMonthWeeks * 7,
                                          13 * kMonthDays + 12 * kMonthWeeks * 7 + kEasterDays};

/// Western Easter, by Gauss's rule as Lichtenberg completed it.
chrono::sys_days easter_of(chrono::year year) {
  const int number = static_cast<int>(year);
  const int century = number / 100;
  const int golden = number % 19;
  const int moon = (19 * golden + 15 + (3 * century + 3) / 4 - (8 * century + 13) / 25) % 30;
  const chrono::sys_days full_moon =
      chrono::sys_days(year / 3 / 21) + chrono::days(moon - (moon + golden / 11) / 29);
  return full_moon + chrono::days(7 - chrono::weekday(full_moon).c_encoding());
}

}  // namespace

std::size_t DateEffects::restart(Step step) {
  *this = {};
  if (step.ms <= kDayMs) families_ = step.ms == kDayMs ? kFamilies : kOfMonth + 1;
  return size();
}

std::size_t DateEffects::size() const { return kFirstPlaces[std::min<std::size_t>(families_, kFamilies)]; }

DateEffects::Places DateEffects::places_of(std::int64_t day) const {
  const chrono::sys_days today{chrono::days(day)};
  const chrono::year_month_day date(today);
  const auto of_month = static_cast<int>(static_cast<unsigned>(date.day())) - 1;
  const auto left =
      static_cast<int>(static_cast<unsigned>((date.year() / date.month() / chrono::last).day())) - 1 -
      of_month;
  Places places{left < kLastDays ? kMonthDays - 1 - left : of_month, -1, -1, -1};
  if (families_ < kFamilies) return places;

  const auto month = static_cast<int>(static_cast<unsigned>(date.month())) - 1;
  const auto weekday = static_cast<int>(chrono::weekday(today).c_encoding());
  // Thanksgiving is November's fourth Thursday, and the days after it go with it. Elsewhere the last counts.
  const bool november = date.month() == chrono::November;
  const int since_thursday = (weekday + 3) % 7;
  const int week = november   ? (of_month - since_thursday + 7) / 7 - (of_month < since_thursday ? 0 : 1)
                   : left < 7 ? kMonthWeeks - 1
                              : of_month / 7;
  places[kOfYear] = kFirstPlaces[kOfYear] + month * kMonthDays + of_month;
  places[kWeekdayOfYear] = kFirstPlaces[kWeekdayOfYear] + (month * kMonthWeeks + week) * 7 + weekday;
  if (date.month() == chrono::March || date.month() == chrono::April) {
    const auto near_easter = static_cast<int>((today - easter_of(date.year())).count()) + kDaysBeforeEaster;
    if (near_easter >= 0 && near_easter < kEasterDays)
      places[kOfEaster] = kFirstPlaces[kOfEaster] + near_easter;
  }
  return places;
}

/// Its family says how large effects usually are. One that stands far out vouches for itself.
float DateEffects::shrunk(const DateEffect& effect, std::size_t family) const {
  // By family. A month's days come round often, and so can wait for more proof.
  constexpr std::array<float, kFamilies> kDoubtsToStandOut{8, 3.5F, 3.5F, 2};
  constexpr float kVariancePerSquaredError = 1.6F;
  constexpr float kDaysAssumed = 2;
  constexpr float kChanceCovariance = 0.5F;
  if (effect.count < 2) return 0;
  const float usual_variance = kVariancePerSquaredError * noise_ * noise_;
  const float doubt = (effect.variance * effect.count + kDaysAssumed * usual_variance) /
                      (effect.count - 1 + kDaysAssumed) / effect.count;
  const float signal =
      std::max(covariances_[family] - kChanceCovariance * usual_variance / std::sqrt(days_), 0.0F) +
      std::max(effect.mean * effect.mean - kDoubtsToStandOut[family] * doubt, 0.0F);
  return signal > 0 ? effect.mean * signal / (signal + doubt) : 0;
}

float DateEffects::trust(std::size_t family) const {
  constexpr float kDaysOfDoubt = 5;
  constexpr float kNoAgreement = 0.17F;
  constexpr float kAgreementRange = 0.6F;
  const float doubt = kDaysOfDoubt * noise_ * noise_;
  return powers_[family] > 0
             ? std::clamp((agreements_[family] / (powers_[family] + doubt) - kNoAgreement) / kAgreementRange,
                          0.0F, 1.0F)
             : 0;
}

float DateEffects::sum_on(std::int64_t day, std::span<const DateEffect> effects) const {
  const Places places = places_of(day);
  float sum = 0;
  for (std::size_t family = 0; family < kFamilies; ++family)
    sum += places[family] < 0 ? 0 : trust(family) * shrunk(effects[places[family]], family);
  return sum;
}

void DateEffects::learn(std::int64_t day, double departure, double size, std::span<DateEffect> effects) {
  if (families_ == 0) return;
  if (day != day_) {
    if (size_ > 0) finish_day(effects);
    day_ = day;
    depth_ = sum_on(day, effects);
    departure_ = size_ = 0;
  }
  departure_ += departure;
  size_ += size;
}

void DateEffects::finish_day(std::span<DateEffect> effects) {
  // Squares must fit a float.
  constexpr double kDeepest = 1e15;
  constexpr float kMostCovarying = 3;
  constexpr float kBiasGain = 0.02F;
  constexpr float kMostMonths = 36;
  constexpr float kMostYears = 9;
  const auto depth = static_cast<float>(std::clamp(departure_ / size_, -kDeepest, kDeepest));
  const float surprise = depth - bias_ - depth_;
  const float most = ++days_ < 10 ? std::abs(surprise) : kMostCovarying * noise_ + 1e-6F;
  const auto bounded = [&](float value) { return std::clamp(value, -most, most); };
  approach(bias_, bias_ + bounded(surprise), settling_gain(days_, kBiasGain));
  approach(noise_, std::abs(bounded(surprise)), settling_gain(days_, 0.01));

  const Places places = places_of(day_);
  for (std::size_t family = 0; family < kFamilies; ++family) {
    if (places[family] < 0) continue;
    DateEffect& effect = effects[places[family]];
    const float foretold = shrunk(effect, family);
    const float own = surprise + trust(family) * foretold;
    if (foretold != 0) {
      constexpr float kKept = 0.998F;
      agreements_[family] =
          kKept * agreements_[family] +
          foretold * std::clamp(own, -2 * std::abs(foretold) - most, 2 * std::abs(foretold) + most);
      powers_[family] = kKept * powers_[family] + foretold * foretold;
    }
    if (effect.count > 0)
      approach(covariances_[family], bounded(own) * bounded(effect.mean), settling_gain(days_, 0.001));
    effect.count = std::min(effect.count + 1, family == kOfMonth ? kMostMonths : kMostYears);
    const float distance = own - effect.mean;
    approach(effect.mean, own, 1 / effect.count);
    approach(effect.variance, distance * (own - effect.mean), 1 / effect.count);
  }
  matters_ = families_ == kFamilies || trust(kOfMonth) > 0 ? 1 : 0;
}

}  // namespace freshet::traffic
