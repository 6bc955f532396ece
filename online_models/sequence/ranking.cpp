#include "online_models/sequence/ranking.hpp"

namespace freshet::sequence {
namespace {

/// A score that at least `count` of the padded `scores` reach, and few more: the best of each of 16 groups
/// are found without branches, and the worst of the best `count` of those will do.
float qualifying_score(const Candidates::Column& scores, std::size_t size, std::size_t count) {
  constexpr std::size_t kGroups = 2 * kPacketSize;
  if (count > kGroups || size < kGroups) return kNoScore;
  std::array<float, kGroups> leaders;
  std::copy_n(scores.begin(), kGroups, leaders.begin());
  for (std::size_t first = kGroups; first + kPacketSize <= size; first += kPacketSize)
    packet(&leaders[first % kGroups]) = packet(&leaders[first % kGroups]).max(packet(&scores[first]));
  float qualifying = kNoScore;
  for (const float leader : leaders) {
    std::uint32_t as_good = 0;
    for (const float rival : leaders) as_good += rival >= leader ? 1 : 0;
    qualifying = std::max(qualifying, leader + kNoScore * static_cast<float>(as_good < count));
  }
  return qualifying;
}

/// Resets `best` to the candidates with the `count` highest of `scores`, less `offset`.
void select_highest(const Candidates& candidates, const Candidates::Column& scores, float offset,
                    std::size_t count, TopK& best) {
  const float qualifying = qualifying_score(scores, candidates.size, count);
  std::array<std::uint16_t, Candidates::kMost> qualified;
  std::size_t qualified_count = 0;
  for (std::size_t place = 0; place < candidates.size; ++place) {
    qualified[qualified_count] = place;
    qualified_count += scores[place] >= qualifying ? 1 : 0;
  }
  best.reset(count);
  for (const std::size_t place : std::span(qualified).first(qualified_count))
    best.offer(scores[place] - offset, candidates.items[place]);
}

}  // namespace

void normalise(std::vector<float>& scores, float log_mass) {
  const std::size_t size = scores.size();
  scores.resize(padded(size), kNoScore);
  const float peak = highest(scores.data(), size);
  double sum = 0;
  for (std::size_t first = 0; first < size; first += kPacketSize)
    sum += share_of(packet(&scores[first]) - peak).sum();
  const auto shift = static_cast<float>(log_mass - std::log(sum));
  for (std::size_t first = 0; first < size && peak != kNoScore; first += kPacketSize)
    packet(&scores[first]) = packet(&scores[first]) - peak + shift;
  scores.resize(size);
}

void Ranking::likeliest(std::size_t count, TopK& best) const {
  select_highest(candidates_, outcomes_.scores, outcomes_.log_total, count, best);
}

void likeliest_of_mixture(const Ranking& one, const Ranking& other, float share, std::size_t count,
                          TopK& best) {
  std::vector<Scored> chances;
  for (const auto& [ranking, weight] : {std::pair(&one, 1 - share), std::pair(&other, share)}) {
    for (std::size_t place = 0; place < ranking->size(); ++place)
      chances.push_back({weight * std::exp(ranking->log_probability(place)), ranking->item(place)});
  }
  std::ranges::sort(chances, {}, &Scored::index);
  best.reset(count);
  for (std::size_t i = 0; i < chances.size(); ++i) {
    float chance = chances[i].score;
    if (i + 1 < chances.size() && chances[i + 1].index == chances[i].index) chance += chances[++i].score;
    best.offer(std::log(chance + std::numeric_limits<float>::min()), chances[i].index);
  }
}

void Ranking::nearest(std::size_t count, TopK& best) const {
  select_highest(candidates_, candidates_.embedding_log_shares, 0, count, best);
}

}  // namespace freshet::sequence
