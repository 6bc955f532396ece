#include "online_models/ratings/settings.hpp"

#include <fmt/format.h>

#include "online_models/core/settings_reader.hpp"
#include "online_models/ratings/gradient/sgd.hpp"
#include "online_models/ratings/gradient/temporal.hpp"
#include "online_models/ratings/kalman/kalman.hpp"

namespace freshet::ratings {
namespace {

Rates read_rates(SettingsReader& reader) {
  const auto number = [&](std::string_view key, double fallback, double most) {
    return static_cast<float>(reader.number(key, fallback, 0, most));
  };
  return {.bias_rate = number("bias_rate", 0.36, 10),
          .factor_rate = number("factor_rate", 0.8, 10),
          .bias_penalty = number("bias_penalty", 0.08, 1),
          .factor_penalty = number("factor_penalty", 0.0064, 1)};
}

TermRates read_terms(SettingsReader& reader) {
  TermRates rates;
  std::ranges::transform(kTerms, rates.begin(), [&](const TermSpec& term) {
    const bool used = reader.flag(term.name, true);
    const double rate = reader.number(fmt::format("{}_rate", term.name), term.usual_rate, 0, 100);
    return used ? static_cast<float>(rate) : 0;
  });
  return rates;
}

}  // namespace

std::optional<std::string> Settings::range_problem(double rating) const {
  if (rating >= lowest && rating <= highest) return std::nullopt;
  return fmt::format("rating {} is outside {} to {}; set '{}' to the scale that ratings have", rating, lowest,
                     highest, range_path);
}

std::vector<std::string> method_names() {
  return {std::string(Kalman::kName), std::string(Sgd::kName), std::string(Temporal::kName)};
}

Settings read_settings(SettingsReader& reader) {
  constexpr double kLargestRating = 1e12;
  const std::vector<double> range = reader.numbers("range", {0, 10});
  if (range.size() != 2 || range[0] >= range[1] || range[0] < -kLargestRating || range[1] > kLargestRating) {
    reader.fail("range", "must be the lowest and the highest rating, such as [1, 5], each within ±1e12");
  }
  reader.fix({"method", "factors"});
  return {
      .lowest = range[0],
      .highest = range[1],
      .range_path = reader.path_of("range"),
      .factors = static_cast<std::size_t>(reader.integer("factors", 8, 1, kMostFactors)),
      .publish_top = static_cast<std::size_t>(reader.integer("publish_top", 0, 0, 100)),
      .sequence_lists = reader.choice("lists", {"sequence", "trending"}) == 0,
      .half_life = {.ratings = reader.integer("trending_ratings", 1000, 16, 1'000'000),
                    .ms = reader.duration_ms("trending_time", "1h", "0s", "52w")},
      .rating_weight = static_cast<float>(reader.number("rating_weight", 1.5, 0, 1000)),
  };
}

std::unique_ptr<Method> read_method(SettingsReader& reader, std::size_t factors) {
  const std::string name = method_names()[reader.choice("method", method_names())];
  if (name == Sgd::kName) return std::make_unique<Sgd>(factors, read_rates(reader));
  if (name == Kalman::kName) return std::make_unique<Kalman>(factors);
  const Rates rates = read_rates(reader);
  return std::make_unique<Temporal>(factors, rates, read_terms(reader));
}

}  // namespace freshet::ratings
