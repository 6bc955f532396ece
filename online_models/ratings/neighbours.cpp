#include "online_models/ratings/neighbours.hpp"

#include <bit>

#include "online_models/core/archive.hpp"
#include "online_models/ratings/parameters.hpp"

namespace freshet::ratings {
namespace {

constexpr float kVoteStep = 1.0F / 24;
/// The weight of an item with the very same raters, where the prior has a weight of 1.
constexpr float kTwinWeight = 13;

using Line = std::array<std::uint8_t, 64>;

std::int8_t in_vote_steps(float score) {
  return static_cast<std::int8_t>(std::lrint(std::clamp(score / kVoteStep, -127.0F, 127.0F)));
}

/// The user's value of each hash function: the exponent and three more bits of a uniform number.
Line hashes_of(std::uint32_t seed) {
  Line hashes;
  for (std::uint32_t k = 0; k < hashes.size(); ++k) {
    std::uint32_t mixed = seed + k * 0x9e3779b9U;
    mixed = (mixed ^ (mixed >> 16)) * 0x7feb352dU;
    mixed = (mixed ^ (mixed >> 15)) * 0x846ca68bU;
    const auto uniform = static_cast<float>(static_cast<std::int32_t>(mixed >> 1 | 1));
    hashes[k] = static_cast<std::uint8_t>((std::bit_cast<std::uint32_t>(uniform) >> 20) - 127 * 8);
  }
  return hashes;
}

/// `compared` is 1 for the bytes that count. Written as the sum of absolute differences, which compilers
/// know to be one instruction.
int count_equal(const Line& own, const std::uint8_t* other, const Line& compared) {
  int count = 0;
  for (std::size_t k = 0; k < own.size(); ++k) {
    const std::uint8_t differs = own[k] == other[k] ? 0 : compared[k];
    count += std::abs(compared[k] - differs);
  }
  return count;
}

}  // namespace

void Neighbours::reset_user(Index user) {
  latest_.reach(user);
  latest_.clear(user);
}

void Neighbours::reset_item(Index item) {
  raters_.reach(item);
  Raters& raters = raters_.write(item);
  raters.minima.fill(std::numeric_limits<std::uint8_t>::max());
  ++raters.generation;
}

Neighbours::Votes Neighbours::votes(Index user, Index item) const {
  if (user == kUnknown || item == kUnknown) return {};
  const Latest& latest = latest_.read(user);
  const auto own = std::bit_cast<Line>(raters_.read(item));
  Line compared{};
  std::fill_n(compared.begin(), kHashes, 1);
  int weights = 0;
  int scores = 0;
  int residuals = 0;
  for (const Vote& vote : std::span(latest.votes).first(latest.count)) {
    const Raters& other = raters_.read(vote.item);
    const int shared = count_equal(own, reinterpret_cast<const std::uint8_t*>(&other), compared);
    const int weight = vote.generation == other.generation ? shared * shared : 0;
    weights += weight;
    scores += weight * vote.score;
    residuals += weight * vote.residual;
  }
  constexpr float kUnit = kTwinWeight / (kHashes * kHashes);
  return {kUnit * static_cast<float>(weights), kUnit * kVoteStep * static_cast<float>(scores),
          kUnit * kVoteStep * static_cast<float>(residuals)};
}

void Neighbours::add(Index user, Index item, float score, float residual, Random& random) {
  Latest& latest = latest_.write(user);
  Raters& raters = raters_.write(item);
  if (latest.count == 0) latest.seed = static_cast<std::uint32_t>(random.next());
  const std::uint16_t generation = raters.generation;
  latest.votes[latest.next] = {item, generation, in_vote_steps(score), in_vote_steps(residual)};
  latest.next = (latest.next + 1) % kKept;
  if (latest.count < kKept) ++latest.count;

  // A whole line at once is quicker than all of it but the generation.
  Line line = hashes_of(latest.seed);
  const auto before = std::bit_cast<Line>(raters);
  for (std::size_t k = 0; k < line.size(); ++k) line[k] = std::min(line[k], before[k]);
  raters = std::bit_cast<Raters>(line);
  raters.generation = generation;
}

void Neighbours::revise(Index user, Index item, float change) {
  Latest& latest = latest_.write(user);
  for (Vote& vote : std::span(latest.votes).first(latest.count)) {
    if (vote.item != item) continue;
    vote.score = in_vote_steps(kVoteStep * static_cast<float>(vote.score) + change);
    vote.residual = in_vote_steps(kVoteStep * static_cast<float>(vote.residual) + change);
  }
}

void Neighbours::prefetch(Index user, Index item) const {
  prefetch_bytes(&latest_.read(user), sizeof(Latest));
  __builtin_prefetch(&raters_.read(item));
}

void Neighbours::transfer(Archive& archive) {
  archive.section("neighbours", 1);
  archive(latest_, raters_);
}

}  // namespace freshet::ratings
