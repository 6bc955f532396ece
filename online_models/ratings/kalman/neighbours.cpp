#include "online_models/ratings/kalman/neighbours.hpp"

#include <bit>
#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace freshet::ratings {
namespace {

using Signature = Neighbours::Signature;

constexpr std::size_t kHashes = sizeof(Signature) - sizeof(std::uint16_t);
constexpr std::uint8_t kNoRater = 255;
constexpr float kVoteStep = 1.0F / 24;
/// The weight of an item with the very same raters, where the prior has a weight of 1.
constexpr float kTwinWeight = 13;

std::uint16_t generation_in(const Signature& raters) {
  std::uint16_t generation = 0;
  std::memcpy(&generation, &raters[kHashes], sizeof generation);
  return generation;
}

std::int8_t in_vote_steps(float score) {
  return static_cast<std::int8_t>(std::lrint(std::clamp(score * (1 / kVoteStep), -127.0F, 127.0F)));
}

/// A user's value of each hash function: the exponent and three more bits of a uniform number.
Signature hashes_of(std::uint32_t seed) {
  Signature hashes;
  for (std::uint32_t k = 0; k < hashes.size(); ++k) {
    std::uint32_t mixed = seed + k * 0x9e3779b9U;
    mixed = (mixed ^ (mixed >> 16)) * 0x7feb352dU;
    mixed = (mixed ^ (mixed >> 15)) * 0x846ca68bU;
    const auto uniform = static_cast<float>(static_cast<std::int32_t>(mixed >> 1 | 1));
    hashes[k] = static_cast<std::uint8_t>((std::bit_cast<std::uint32_t>(uniform) >> 20) - 127 * 8);
  }
  std::fill(hashes.begin() + kHashes, hashes.end(), kNoRater);  // No minimum then changes a generation.
  return hashes;
}

int count_equal_hashes(const Signature& own, const Signature& other) {
#ifdef __AVX2__
  const auto equal_from = [&](std::size_t first) -> std::uint64_t {
    const auto half = [&](const Signature& of) {
      return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&of[first]));
    };
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half(own), half(other))));
  };
  return std::popcount(equal_from(0) | equal_from(kHashes - 32) << (kHashes - 32));
#else
  int count = 0;
  for (std::size_t k = 0; k < kHashes; ++k) count += own[k] == other[k] ? 1 : 0;
  return count;
#endif
}

}  // namespace

void Neighbours::reset_item(Index item) {
  raters_.reach(item);
  Signature& raters = raters_.write(item);
  const std::uint16_t generation = generation_in(raters) + 1;
  raters.fill(kNoRater);
  std::memcpy(&raters[kHashes], &generation, sizeof generation);
}

Neighbours::Votes Neighbours::votes(const Latest& latest, Index item) const {
  if (item == kUnknown || latest.count == 0) return {};
  const Signature own = raters_.read(item);
  if (own[0] == kNoRater) return {};
  int weights = 0;
  int scores = 0;
  int residuals = 0;
  for (std::uint32_t k = 0; k < latest.count; ++k) {
    const Signature& other = raters_.read(latest.items[k]);
    if (generation_in(other) != latest.generations[k]) [[unlikely]]
      continue;
    const int shared = count_equal_hashes(own, other);
    weights += shared * shared;
    scores += shared * shared * latest.scores[k];
    residuals += shared * shared * latest.residuals[k];
  }
  constexpr float kUnit = kTwinWeight / (kHashes * kHashes);
  return {kUnit * static_cast<float>(weights), kUnit * kVoteStep * static_cast<float>(scores),
          kUnit * kVoteStep * static_cast<float>(residuals)};
}

void Neighbours::add(Latest& latest, Index item, float score, float residual, Random& random) {
  Signature& raters = raters_.write(item);
  if (latest.count == 0) latest.hashes = hashes_of(static_cast<std::uint32_t>(random.next()));
  const std::uint32_t k = latest.next;
  latest.items[k] = item;
  latest.generations[k] = generation_in(raters);
  latest.scores[k] = in_vote_steps(score);
  latest.residuals[k] = in_vote_steps(residual);
  latest.next = (k + 1) % Latest::kKept;
  latest.count = std::max(latest.count, k + 1);
  // A copy cannot overlap the item's, which lets the compiler take whole vectors.
  const Signature hashes = latest.hashes;
  for (std::size_t hash = 0; hash < hashes.size(); ++hash)
    raters[hash] = std::min<int>(raters[hash], hashes[hash]);
}

bool Neighbours::withdraw(Latest& latest, Index item) {
  for (std::uint32_t k = 0; k < latest.count; ++k) {
    if (latest.items[k] == item) --latest.generations[k];
  }
  return latest.count > 0 && latest.items[(latest.next + Latest::kKept - 1) % Latest::kKept] == item;
}

void Neighbours::revise(Latest& latest, Index item, float change) {
  for (std::uint32_t k = 0; k < latest.count; ++k) {
    if (latest.items[k] != item) continue;
    for (std::int8_t* steps : {&latest.scores[k], &latest.residuals[k]})
      *steps = in_vote_steps(kVoteStep * static_cast<float>(*steps) + change);
  }
}

}  // namespace freshet::ratings
