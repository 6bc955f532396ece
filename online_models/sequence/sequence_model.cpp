#include "online_models/sequence/sequence_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/prefetch.hpp"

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

SequenceModel::SequenceModel(const Settings& settings)
    : settings_(settings), embedding_(settings, random_), reranker_(settings.reranked, random_) {}

Context SequenceModel::context_of(Index listener) const {
  if (!knows(listener)) return {};
  Context context = listeners_.read(listener).context;
  // The history ends at a removed item: closing the gap would make neighbours of items that were not.
  const auto stale = std::find_if_not(context.latest.begin(), context.latest.begin() + context.length,
                                      [&](ItemRef item) { return items_.current(item); });
  context.length = stale - context.latest.begin();
  std::fill(stale, context.latest.end(), ItemRef{});
  return context;
}

void SequenceModel::extend(Context& context, Index item) const {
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
  std::shift_right(context.latest.begin(), context.latest.end(), 1);
  context.latest[0] = next;
  context.length = std::min<std::uint32_t>(context.length + 1, Context::kLongestHistory);
}

void SequenceModel::rank(const Context& context, const Guidance& guidance, Ranking& ranking) const {
  gather({items_, embedding_, neighbours_}, context, guidance, ranking.candidates_);
  if (ranking.size() > 0) return reranker_.predict(ranking.candidates_, ranking.outcomes_);
  ranking.outcomes_.scores[0] = ranking.outcomes_.log_total = 0;
  ranking.outcomes_.probabilities[0] = 1;
}

void SequenceModel::log_probabilities(const Context& context, std::vector<float>& result) const {
  result.reserve(padded(items_.end()));
  result.assign(items_.end(), kNoScore);
  const Vector position = embedding_.position(context);
  for (Index item = 0; item < items_.end(); ++item) {
    if (items_.live(item)) result[item] = embedding_.score(position, item, items_);
  }
  if (settings_.reranked) {
    // The embedding spreads the share of "any other item" over the items that are no candidates.
    Ranking ranking;
    rank(context, {}, ranking);
    for (std::size_t place = 0; place < ranking.size(); ++place) result[ranking.item(place)] = kNoScore;
    normalise(result, ranking.other_log_probability());
    for (std::size_t place = 0; place < ranking.size(); ++place)
      result[ranking.item(place)] = ranking.log_probability(place);
  } else {
    normalise(result, 0);
  }
}

bool SequenceModel::is_late(Index listener, std::int64_t ts_ms) const {
  return knows(listener) && ts_ms < listeners_.read(listener).last_ts_ms;
}

// Training the reranker costs more than all the rest of a play, and its few hundred weights soon settle.
bool SequenceModel::wants_guidance() const {
  constexpr std::uint64_t kPlaysPerSlowdown = 50'000;
  constexpr std::uint64_t kLongestInterval = 16;
  const std::uint64_t interval = std::min(1 + items_.plays() / kPlaysPerSlowdown, kLongestInterval);
  // The sample is random, since taking every nth play could miss a periodic part of the stream.
  return Random(items_.plays()).below(interval) == 0;
}

/// Ranks as if `item` were still to come, and learns from how that went.
void SequenceModel::train_reranker(const Context& context, Index item, const Guidance& guidance) {
  if (guidance.allowed && !guidance.allowed(item)) return;
  Ranking ranking;
  rank(context, guidance, ranking);
  const Candidates& candidates = ranking.candidates_;
  const std::size_t place = candidates.find(item);
  if (candidates.size == 0 || (candidates.complete && place == candidates.size)) return;
  reranker_.descend(reranker_.gradient(candidates, ranking.outcomes_, place));

  TopK best;
  select_highest(candidates, candidates.embedding_log_shares, 0, Neighbours::kNearest, best);
  Neighbours::Nearest nearest{};
  std::ranges::transform(best.best(), nearest.begin(), [&](Scored near) { return items_.ref(near.index); });
  neighbours_.set_nearest(context, nearest);
}

void SequenceModel::add_listener(Index listener) {
  listeners_.reach(listener);
  last_listener_ = serial_after(last_listener_);
  listeners_.write(listener).context.listener = last_listener_;
  ++listener_count_;
}

void SequenceModel::add_item(Index item, const Context& context) {
  items_.add(item);
  embedding_.add(item, context, random_);
  neighbours_.add(item);
}

void SequenceModel::learn(Index listener, Index item, std::int64_t ts_ms, const Guidance& guidance) {
  const bool late = is_late(listener, ts_ms);
  if (!knows(listener)) add_listener(listener);
  const Context context = context_of(listener);
  if (!late && wants_guidance()) train_reranker(context, item, guidance);
  if (!items_.live(item)) add_item(item, context);
  if (!late) {
    neighbours_.prefetch(context, item);
    embedding_.learn(context, item, items_, random_);
    Listener& moved = listeners_.write(listener) = {context, ts_ms};
    extend(moved.context, item);
    neighbours_.learn(context, items_.ref(item));
  }
  items_.count_play(item, random_);
}

void SequenceModel::prefetch_listener(Index listener) const {
  if (listener < listeners_.size()) prefetch_object(listeners_.read(listener));
}

void SequenceModel::forget_listener(Index listener) {
  if (!knows(listener)) return;
  listeners_.clear(listener);
  --listener_count_;
}

void SequenceModel::forget_item(Index item) {
  if (items_.live(item)) items_.remove(item);
}

std::size_t SequenceModel::memory_bytes() const {
  return items_.bytes() + items_.size() * (Embedding::kBytesPerItem + Neighbours::kBytesPerItem) +
         listener_count_ * sizeof(Listener);
}

void SequenceModel::transfer(Archive& archive) {
  archive.section("sequence", 1);
  archive(random_, items_, embedding_, neighbours_, reranker_, listeners_, listener_count_, last_listener_);
}

}  // namespace freshet::sequence
