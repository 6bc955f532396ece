#include "online_models/ratings/lists/co_raters.hpp"

namespace freshet::ratings {

void find_by_co_raters(const State& state, Index item, const catalogue::ListFilter& filter, TopK& nearest) {
  constexpr float kDamping = 10;
  constexpr float kLeastTogether = 0.1F;
  constexpr std::uint64_t kMostRaters = 2000;
  const std::uint64_t raters = state.item_totals.read(item).count;
  const std::uint64_t stride = 1 + raters / kMostRaters;
  std::vector<float> together(state.items.end(), kLeastTogether);
  for (std::uint64_t user = 0; user < state.users.end(); user += stride) {
    if (!state.histories.of(user, state.items).contains(item)) continue;
    state.histories.for_each(user, state.items,
                             [&](Index other, float) { together[other] += static_cast<float>(stride); });
  }
  filter.for_each_candidate([&](Index other) {
    if (!filter.allows(other)) return;
    const float both = static_cast<float>(raters) * static_cast<float>(state.item_totals.read(other).count);
    nearest.offer(std::log(std::min(together[other] / (std::sqrt(both) + kDamping), 1.0F)), other);
  });
}

}  // namespace freshet::ratings
