#include "online_models/ratings/lists/seeding.hpp"

namespace freshet::ratings {

void seed_sequence(State& state) {
  Random random;
  std::vector<sequence::Play> plays;
  for (Index user = 0; user < state.users.end(); ++user) {
    plays.clear();
    state.histories.for_each(user, state.items, [&](Index item, float rating) {
      plays.push_back({item, 0, state.liking(rating)});
      // All histories lie in the same order, which would make companions of its neighbours.
      std::swap(plays.back(), plays[random.below(plays.size())]);
    });
    if (!plays.empty()) state.sequence->learn_unordered(user, plays, state.catalogue);
  }
}

}  // namespace freshet::ratings
