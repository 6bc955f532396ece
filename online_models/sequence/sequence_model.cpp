#include "online_models/sequence/sequence_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/prefetch.hpp"

namespace freshet::sequence {

SequenceModel::SequenceModel(const Settings& settings)
    : settings_(settings), embedding_(settings, random_), reranker_(settings.reranked, random_) {}

Context SequenceModel::context_of(Index listener) const {
  if (!knows(listener)) return {};
  Context context = listeners_.read(listener).context;
  // The history ends at a removed item: closing the gap would make neighbours of items that were not.
  const auto stale =
      std::ranges::find_if_not(context.history(), [&](ItemRef item) { return items_.current(item); });
  for (const std::size_t kept = stale - context.history().begin(); context.length > kept;)
    context.erase(context.length - 1);
  return context;
}

bool SequenceModel::begins_session(Index listener, std::int64_t ts_ms, std::uint64_t session) const {
  if (!knows(listener)) return false;
  const Listener& known = listeners_.read(listener);
  return (session != 0 && known.session != 0 && session != known.session) ||
         habits_.is_pause(ts_ms - known.last_ts_ms);
}

bool SequenceModel::is_late(Index listener, std::int64_t ts_ms) const {
  return knows(listener) && ts_ms < listeners_.read(listener).last_ts_ms;
}

void SequenceModel::extend(Context& context, Index item, float liking) const {
  const ItemRef next = items_.ref(item);
  if (!context.at_start()) {
    const auto track = [](float& rate, bool happened) {
      constexpr float kGain = 0.3F;
      constexpr float kLeast = 1e-6F;  // Keeps a fading rate from becoming denormal.
      rate += kGain * ((happened ? 1 : kLeast) - rate);
    };
    const auto history = context.history();
    track(context.follow_rate, successors(context).find(next) != Tally::kSlots);
    track(context.repeat_rate, std::ranges::find(history, next.serial, &ItemRef::serial) != history.end());
  }
  context.push(next, liking, embedding_.exit(item));
}

void SequenceModel::rank_by_network(const Context& context, const Guidance& guidance,
                                    Ranking& ranking) const {
  gather({items_, embedding_, neighbours_, habits_.never_repeat(), listener_count_}, context, guidance,
         ranking.candidates_);
  if (ranking.size() > 0) return reranker_.predict(ranking.candidates_, ranking.outcomes_);
  ranking.outcomes_.scores[0] = ranking.outcomes_.log_total = 0;
  ranking.outcomes_.probabilities[0] = 1;
}

/// The network learns what is chosen, and those who dislike or skip an item have chosen it. So what counts
/// against an item is taken off afterwards.
void SequenceModel::rank(const Context& context, const Guidance& guidance, Ranking& ranking) const {
  constexpr float kCostOfAversion = 48;
  constexpr float kToleratedAversion = 0.85F;
  constexpr float kWorthOfOwnSkip = 2;
  rank_by_network(context, guidance, ranking);
  if (ranking.size() == 0 || (!context.dislikes_any() && !reception_.any_refused())) return;
  const Candidates& candidates = ranking.candidates_;
  Outcomes& outcomes = ranking.outcomes_;
  for (std::size_t place = 0; place < candidates.size; ++place)
    outcomes.scores[place] -=
        kCostOfAversion * std::max(candidates.aversions[place] - kToleratedAversion, 0.0F);
  for (std::size_t place = 0; reception_.any_refused() && place < candidates.size; ++place) {
    const Past past = candidates.pasts[place];
    outcomes.scores[place] +=
        reception_.log_share_kept(candidates.items[place]) +
        Reception::log_share_kept(past.plays, kWorthOfOwnSkip * static_cast<float>(past.skips));
  }
  outcomes.log_total = softmax(outcomes.scores.data(), candidates.size + 1, outcomes.probabilities.data());
}

void SequenceModel::log_probabilities(const Context& context, const Guidance& guidance,
                                      std::vector<float>& result) const {
  result.reserve(padded(items_.end()));
  result.assign(items_.end(), kNoScore);
  const Vector position = embedding_.position(context);
  for (Index item = 0; item < items_.end(); ++item) {
    if (items_.live(item)) result[item] = rough_score(position, item);
  }
  if (!settings_.reranked) return normalise(result, 0);
  // The embedding spreads the share of "any other item" over the items that are no candidates.
  Ranking ranking;
  rank(context, guidance, ranking);
  for (std::size_t place = 0; place < ranking.size(); ++place) result[ranking.item(place)] = kNoScore;
  normalise(result, ranking.other_log_probability());
  for (std::size_t place = 0; place < ranking.size(); ++place)
    result[ranking.item(place)] = ranking.log_probability(place);
}

void SequenceModel::prefetch_listener(Index listener) const { prefetch_object(listeners_.read(listener)); }

void SequenceModel::forget_listener(Index listener) {
  if (!knows(listener)) return;
  listeners_.clear(listener);
  --listener_count_;
}

void SequenceModel::forget_item(Index item) {
  if (!items_.live(item)) return;
  items_.remove(item);
  neighbours_.remove(item);
  reception_.remove(item);
}

std::size_t SequenceModel::memory_bytes() const {
  return items_.bytes() + items_.size() * (Embedding::kBytesPerItem + Reception::kBytesPerItem) +
         neighbours_.bytes() + listeners_.bytes();
}

void SequenceModel::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("sequence", 2, {.oldest = 1});
  archive(random_, items_, embedding_, neighbours_, reranker_);
  if (version == 1) {
    load_listeners_of_version_1(archive);
  } else {
    archive(listeners_, listeners_end_, habits_, reception_);
  }
  archive(listener_count_, last_listener_);
}

}  // namespace freshet::sequence
