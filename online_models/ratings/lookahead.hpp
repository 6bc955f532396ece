#pragma once

#include "online_models/ratings/state.hpp"

namespace freshet::ratings {

/// Brings the memory of coming events into the cache. Each address is known only once the one before has
/// been read (id slot, place, row), so an event goes one step further with every second call.
/// It holds hints only: a stale or wrong one costs a cache miss and no more.
class Lookahead {
 public:
  void push(const State& state, const Event& event) {
    Steps& steps = lines_[++calls_ % lines_.size()];
    if (steps.user != kUnknown && steps.item != kUnknown) state.histories.prefetch(steps.user, steps.item);
    state.method->prefetch_rows(steps.user, steps.item);

    steps.user = state.users.guess(steps.user_hint, kUnknown);
    steps.item = state.items.guess(steps.item_hint, kUnknown);
    state.method->prefetch_places(steps.user, steps.item);
    if (steps.user != kUnknown) state.histories.prefetch_place(steps.user);
    if (steps.item != kUnknown) {
      prefetch_line(&state.item_totals.read(steps.item));
      state.trending.prefetch(steps.item);
    }

    steps.user_hint = state.users.prefetch(event.key);
    steps.item_hint = state.items.prefetch(event.item);
  }

 private:
  struct Steps {
    std::uint32_t user_hint = 0;
    std::uint32_t item_hint = 0;
    Index user = kUnknown;
    Index item = kUnknown;
  };

  std::array<Steps, 2> lines_;
  std::size_t calls_ = 0;
};

}  // namespace freshet::ratings
