#include "online_models/traffic/time/step_inference.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace freshet::traffic {
namespace {

/// In rising order.
using Gaps = std::span<const std::int64_t>;

std::int64_t median_gap(Gaps gaps) { return gaps[(gaps.size() - 1) / 2]; }

/// A lone, very short gap is a sample sent again, and says nothing of the step.
Gaps without_correction(Gaps gaps) {
  constexpr std::int64_t kTimesShorter = 10;
  return gaps.size() > 1 && gaps[0] * kTimesShorter < gaps[1] ? gaps.subspan(1) : gaps;
}

std::optional<Step> calendar_step(Gaps gaps) {
  constexpr std::int64_t kMonthsDifferByMs = 3 * kDayMs;
  const std::int64_t shortest = gaps.front();
  const std::int64_t months = (shortest + kMonthMs / 2) / kMonthMs;
  if (months == 0 || std::abs(shortest - months * kMonthMs) > kMonthsDifferByMs) return std::nullopt;
  // No three months in a row are equally long, so that is every 30 days, or every so many weeks.
  const bool constant = gaps.size() >= 3 && shortest == gaps.back();
  if (constant && (months == 1 || shortest % kWeekMs == 0)) return std::nullopt;
  return Step::of_months(months);
}

/// The step that a person would have chosen, if one is near.
std::int64_t rounded_step_ms(double step_ms) {
  constexpr double kTolerance = 0.12;
  for (const std::int64_t unit_ms : {kWeekMs, kDayMs, kHourMs, kMinuteMs, kSecondMs, std::int64_t{10}}) {
    for (const std::int64_t count : {1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30}) {
      const auto round_ms = static_cast<double>(unit_ms * count);
      // Neighbours such as 5 and 6 are too close for the full tolerance.
      const double tolerance = count >= 4 && count <= 12 ? 0.09 : kTolerance;
      if (std::abs(step_ms - round_ms) <= tolerance * round_ms) return unit_ms * count;
    }
  }
  return std::llround(step_ms);
}

double mean_step_ms(Gaps gaps) {
  // Jitter can make a gap this much shorter than the median. Shorter still, the median spans missing samples.
  constexpr double kShortestJittered = 0.6;
  constexpr double kMostStepsCounted = 4;
  auto guess = static_cast<double>(median_gap(gaps));
  const auto shorter = std::ranges::lower_bound(gaps, kShortestJittered * guess, std::less()) - gaps.begin();
  if (shorter >= 2) guess = static_cast<double>(gaps[shorter / 2]);
  double total_ms = 0;
  double total_steps = 0;
  for (const std::int64_t gap : gaps) {
    const double steps = std::round(static_cast<double>(gap) / guess);
    if (steps > kMostStepsCounted) break;
    total_ms += static_cast<double>(gap);
    total_steps += steps;
  }
  return total_ms / total_steps;
}

}  // namespace

InferredStep infer_step(std::span<const std::int64_t> gaps_ms) {
  // Without a limit, two samples that lie years apart would be taken for a step of years.
  constexpr Step kLongestStep = Step::of_months(120);
  std::array<std::int64_t, kGapsForInference> sorted{};
  const auto end = std::ranges::partial_sort_copy(gaps_ms, sorted).out;
  const Gaps gaps = without_correction({sorted.begin(), end});
  const auto mostly = [&](auto holds) {
    return 4 * std::ranges::count_if(gaps, holds) >= 3 * std::ssize(gaps);
  };
  const auto mostly_one = [&](Step step) {
    return mostly([&](std::int64_t gap) { return 5 * std::abs(gap - step.ms) <= step.ms; });
  };

  if (gaps.front() > kLongestStep.ms) return {kLongestStep, false, false};
  if (const auto step = calendar_step(gaps)) return {*step, true, mostly_one(*step)};
  for (const std::int64_t candidate : gaps.first((gaps.size() + 1) / 2)) {
    if (!mostly([&](std::int64_t gap) { return gap % candidate == 0; })) continue;
    const bool repeated = std::ranges::count(gaps, candidate) > 1;
    if (repeated || rounded_step_ms(static_cast<double>(candidate)) == candidate) {
      return {{candidate, 0}, true, repeated};
    }
  }
  const Step step{std::min(rounded_step_ms(mean_step_ms(gaps)), kLongestStep.ms), 0};
  return {step, false, mostly_one(step)};
}

}  // namespace freshet::traffic
