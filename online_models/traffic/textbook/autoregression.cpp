#include "online_models/traffic/textbook/autoregression.hpp"

#include "online_models/traffic/smoothing.hpp"

namespace freshet::traffic {
namespace {

/// Row k of a factorisation holds its scale, the unit triangle's entries right of the diagonal, and the
/// rotated target.
std::size_t factorisation_size(std::size_t lags) { return lags * (lags + 3) / 2; }

std::size_t numbers_for(std::size_t lags) { return lags + 2 * factorisation_size(lags); }

std::vector<std::int32_t> usual_lags(const Seasons& seasons) {
  std::vector<std::int32_t> lags{1, 2, 3, 4};
  for (const double season : {seasons.hour, seasons.shorter, seasons.longer}) {
    if (season > kLongestNearHorizon) continue;
    for (const std::int64_t lag : {std::llround(season), std::llround(season) + 1}) {
      if (lag > lags.back()) lags.push_back(static_cast<std::int32_t>(lag));
    }
  }
  return lags;
}

/// Writes to `next` the factorisation `last` with one more row: the lagged values and then the target.
void rotate_in(std::span<double> row, const double* last, double* next, double forgetting,
               double least_scale) {
  double row_weight = 1;
  for (std::size_t k = 0; k + 1 < row.size(); ++k) {
    const double pivot = row[k];
    const double scale = std::max(forgetting * last[0], least_scale);
    next[0] = scale + row_weight * pivot * pivot;
    const double share = row_weight / next[0];
    const double sine = share * pivot;
    row_weight = share * scale;
    const std::size_t length = row.size() - k;
    for (std::size_t j = 1; j < length; ++j) {
      row[k + j] -= pivot * last[j];
      next[j] = last[j] + sine * row[k + j];
    }
    last += length;
    next += length;
  }
}

void back_substitute(const double* factorisation, std::span<double> weights) {
  const double* row = factorisation + factorisation_size(weights.size());
  for (std::size_t k = weights.size(); k-- > 0;) {
    const std::size_t later = weights.size() - 1 - k;
    row -= later + 2;
    double weight = row[later + 1];
    for (std::size_t j = later; j > 0; --j) weight -= row[j] * weights[k + j];
    weights[k] = weight;
  }
}

}  // namespace

std::int64_t Autoregressions::restart(Index index, const Settings& settings, const Seasons& seasons) {
  clear(index);
  const auto lags = settings.lags.empty() ? usual_lags(seasons) : settings.lags;
  Head& head = heads_.write(index);
  head.lag_count = static_cast<std::uint32_t>(lags.size());
  std::ranges::copy(lags, head.lags.begin());
  numbers_.resize(index, numbers_for(lags.size()));
  return std::ranges::max(lags);
}

/// Fills a short gap with forecasts. SlotValues fills a longer one from the season before.
void Autoregressions::fill_gap(Index index, SlotValues& all_values, std::int64_t wall_slot) const {
  constexpr std::int64_t kLongestGap = 48;
  const std::int64_t first = all_values.view(index).newest_slot() + 1;
  if (wall_slot - first > kLongestGap) return;
  Path path(*this, index, all_values.view(index));
  std::array<double, kLongestGap> fills{};
  for (std::int64_t slot = first; slot < wall_slot; ++slot) fills[slot - first] = path.at(slot);
  for (std::int64_t slot = first; slot < wall_slot; ++slot) all_values.put(index, slot, fills[slot - first]);
}

void Autoregressions::learn(Index index, SlotValues& all_values, std::int64_t wall_slot, double value,
                            bool corrects, const Settings& settings) {
  // Keeps lags that move as one, as on a constant series, from being told apart by rounding error.
  constexpr double kLeastRelativeScale = 1e-20;
  constexpr double kMeanSquareGain = 0.01;
  Head& head = heads_.write(index);
  const SlotValues::View before = all_values.view(index);
  if (!corrects) {
    head.follows_gap = before.reaches(0) && wall_slot > before.newest_slot() + 1 ? 1 : 0;
    if (head.follows_gap != 0) fill_gap(index, all_values, wall_slot);
    head.current ^= 1U;
  }
  all_values.put(index, wall_slot, value);
  const SlotValues::View values = all_values.view(index);
  const std::size_t count = head.lag_count;
  const auto numbers = numbers_.write(index);
  const double* last = &numbers[count + (head.current ^ 1U) * factorisation_size(count)];
  double* next = &numbers[count + head.current * factorisation_size(count)];
  Summary& summary = head.summaries[head.current] = head.summaries[head.current ^ 1U];

  const bool first = summary.rows == 0 && !values.reaches(1);
  summary.lowest = first ? value : std::min(summary.lowest, value);
  summary.highest = first ? value : std::max(summary.highest, value);
  approach(summary.mean_square, value * value, kMeanSquareGain);

  // The usual lags do not wait a week to start: the value before stands in for one that is out of reach.
  const auto lags = std::span(head.lags).first(count);
  if (head.follows_gap != 0 || !values.reaches(settings.lags.empty() ? 1 : std::ranges::max(lags))) {
    std::copy_n(last, factorisation_size(count), next);
    return;
  }
  std::array<double, kMostLags + 1> row;
  for (std::size_t k = 0; k < count; ++k) row[k] = values.ago(values.reaches(lags[k]) ? lags[k] : 1);
  row[count] = value;
  const double change = value - values.ago(1);
  approach(summary.mean_square_change, change * change, settling_gain(summary.rows + 1, kMeanSquareGain));
  // The usual lags are alike until their season has passed, and one value must not then decide their weights.
  constexpr double kLeastChangesPerLag = 10;
  const double caution = settings.lags.empty() ? kLeastChangesPerLag * summary.mean_square_change : 0;
  const double least_scale = caution + kLeastRelativeScale * summary.mean_square + kNegligible * kNegligible;
  rotate_in(std::span(row).first(count + 1), last, next, settings.forgetting, least_scale);
  back_substitute(next, numbers.first(count));
  ++summary.rows;
}

double Autoregressions::Path::at(std::int64_t wall_slot) {
  // With fewer values than this for each weight, the fit is mostly noise.
  constexpr double kRowsPerLag = 2;
  const Head& head = all_.heads_.read(index_);
  const Summary& summary = head.summaries[head.current];
  if (summary.rows < kRowsPerLag * head.lag_count) return values_.ago(0);
  const auto weights = all_.numbers_.read(index_);
  const double range = summary.highest - summary.lowest;
  const std::int64_t ahead =
      std::clamp<std::int64_t>(wall_slot - values_.newest_slot(), 1, length_ + kLongestNearHorizon);
  if (ahead > std::max<std::int64_t>(length_, 1)) later_.resize(ahead - 1);
  for (; length_ < ahead; ++length_) {
    const auto lagged = [&](std::int64_t lag) {
      return lag <= length_ ? forecast(length_ - lag) : values_.ago(lag - length_ - 1);
    };
    double sum = 0;
    for (std::size_t k = head.lag_count; k-- > 0;) {
      sum += weights[k] * lagged(values_.reaches(head.lags[k] - length_ - 1) ? head.lags[k] : 1);
    }
    // Unstable weights would grow without end. This leaves room for a steady trend.
    const double room = range * (1 + static_cast<double>(length_) / summary.rows);
    forecast(length_) =
        std::isfinite(sum) ? std::clamp(sum, summary.lowest - room, summary.highest + room) : values_.ago(0);
  }
  return forecast(ahead - 1);
}

bool Autoregressions::is_consistent(Index index) const {
  if (index >= heads_.size()) return false;
  const Head& head = heads_.read(index);
  return head.lag_count <= kMostLags && head.current <= 1 &&
         numbers_.size(index) == numbers_for(head.lag_count);
}

void Autoregressions::clear(Index index) {
  heads_.reach(index);
  heads_.clear(index);
  numbers_.clear(index);
}

}  // namespace freshet::traffic
