#include "online_models/catalogue/coarse_vectors.hpp"

#include <cmath>
#include <cstring>

namespace freshet::catalogue {

void CoarseVectors::set(Index item, std::span<const float> vector) {
  constexpr float kLevels = 127;
  float largest = 1e-20F;  // Keeps the zero vector from dividing by zero.
  for (const float value : vector) largest = std::max(largest, std::abs(value));
  const float scale = largest / kLevels;
  const float levels_per_unit = kLevels / largest;

  blocks_.reach(item / kLanes);
  std::int8_t* block = &blocks_.write(item / kLanes);
  std::memcpy(block + sizeof scale * (item % kLanes), &scale, sizeof scale);
  std::int8_t* code = block + sizeof scale * kLanes + item % kLanes;
  for (const float value : vector) {
    *code = static_cast<std::int8_t>(std::lrint(value * levels_per_unit));
    code += kLanes;
  }
}

void CoarseVectors::shortlist(std::span<const float> target, const ListFilter& filter, TopK& nearest) const {
  for (Index row = 0; row < blocks_.size(); ++row) {
    const std::int8_t* codes = &blocks_.read(row);
    std::array<float, kLanes> scales;
    std::memcpy(scales.data(), codes, sizeof scales);
    codes += sizeof scales;
    std::array<float, kLanes> scores{};
    for (std::size_t k = 0; k < dimensions_; ++k, codes += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane) {
        const float gap = scales[lane] * codes[lane] - target[k];
        scores[lane] -= gap * gap;
      }
    }
    int contenders = 0;
    for (const float score : scores) contenders += score > nearest.threshold() ? 1 : 0;
    if (contenders == 0) continue;
    for (Index lane = 0; lane < kLanes; ++lane) {
      const Index item = row * kLanes + lane;
      if (scores[lane] > nearest.threshold() && filter.allows(item)) nearest.offer(scores[lane], item);
    }
  }
}

}  // namespace freshet::catalogue
