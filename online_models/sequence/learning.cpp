// How a SequenceModel learns.

#include "online_models/sequence/sequence_model.hpp"

namespace freshet::sequence {

void SequenceModel::admit_listener(Index listener) {
  if (knows(listener)) return;
  listeners_end_ = std::max(listeners_end_, listener + 1);
  last_listener_ = serial_after(last_listener_);
  Listener& added = listeners_.write(listener);
  added.context.listener = last_listener_;
  added.last_ts_ms = kLongAgoMs;
  ++listener_count_;
}

void SequenceModel::move_listener(Index listener, const Context& context, const Play& play) {
  Listener& moved = listeners_.write(listener);
  moved = {context, play.ts_ms, play.session != 0 ? play.session : moved.session};
  moved.context.unlearned = 0;
}

void SequenceModel::admit_item(Index item, const Context& context) {
  if (items_.live(item)) return;
  items_.add(item);
  embedding_.add(item, context, random_);
}

// Training the reranker costs more than all the rest of a play, and its few hundred weights soon settle.
bool SequenceModel::wants_guidance() const {
  constexpr std::uint64_t kPlaysPerSlowdown = 100'000;
  constexpr std::uint64_t kLongestInterval = 16;
  const std::uint64_t interval = std::min(1 + habits_.plays / kPlaysPerSlowdown, kLongestInterval);
  // The sample is random, since taking every nth play could miss a periodic part of the stream.
  return Random(items_.plays()).below(interval) == 0;
}

/// One network serves several questions, so it is trained on each. Most often it is asked what comes next for
/// a listener, and cannot know whether a pause will come first.
void SequenceModel::train_on_some_question(const Context& context, const Play& play, const Guidance& guidance,
                                           bool begins_session) {
  constexpr double kShareOfGeneral = 0.03;
  constexpr double kShareOfVisitors = 0.025;
  constexpr double kShareOfEachAfterPause = 0.3;
  constexpr std::uint32_t kLongestVisit = 4;
  const double luck = random_.uniform();
  if (context.length > 0 && luck < (begins_session ? kShareOfEachAfterPause : kShareOfGeneral))
    return train_reranker(context.in_general(), play, guidance);
  if (begins_session && luck > 1 - kShareOfEachAfterPause)
    return train_reranker(context.paused(), play, guidance);
  if (begins_session || context.at_start() || !guidance.past || habits_.never_repeat() ||
      luck < 1 - kShareOfVisitors)
    return train_reranker(context, play, guidance);
  // A visitor names a few items, and has no past.
  Context visit;
  for (std::size_t age = std::min<std::size_t>(1 + random_.below(kLongestVisit), context.session_length);
       age-- > 0;)
    extend(visit, context.latest[age].index);
  train_reranker(visit, play, {.catalogue = guidance.catalogue});
}

/// Ranks as if the play were still to come, and learns from how that went.
void SequenceModel::train_reranker(const Context& context, const Play& play, const Guidance& guidance) {
  if (guidance.allowed && !guidance.allowed(play.item)) return;
  Ranking ranking;
  rank_by_network(context, guidance, ranking);
  const Candidates& candidates = ranking.candidates_;
  const std::size_t place = candidates.find(play.item);
  if (candidates.size == 0 || (candidates.complete && place == candidates.size)) return;
  reranker_.descend(reranker_.gradient(candidates, ranking.outcomes_, place), play.worth);
  if (context.is_general != 0) return;

  TopK best;
  ranking.nearest(Neighbours::kNearest, best);
  Neighbours::Nearest nearest{};
  std::ranges::transform(best.best(), nearest.begin(), [&](Scored near) { return items_.ref(near.index); });
  neighbours_.set_nearest(context, nearest);
}

/// Learns again one step from anyone's session, since one pass over the plays leaves the vectors rough.
void SequenceModel::rehearse() {
  constexpr Index kFewestListeners = 1000;  // The sessions of fewer would be learned by heart.
  if (listener_count_ < kFewestListeners) return;
  Context context = context_of(random_.below(listeners_end_));
  const std::size_t age = random_.below(Context::kLongestHistory - 1);
  if (age + 1 >= context.session_length) return;
  const Index item = context.latest[age].index;
  std::shift_left(context.latest.begin(), context.latest.end(), static_cast<std::ptrdiff_t>(age + 1));
  context.length = context.session_length -= age + 1;
  embedding_.learn(context, item, items_, random_);
}

void SequenceModel::learn_transition(Index listener, const Play& play, const Guidance& guidance) {
  const bool begins = begins_session(listener, play);
  Context context = context_of(listener);
  if (wants_guidance()) train_on_some_question(context, play, guidance, begins);
  if (const std::int64_t last_ts_ms = listeners_.read(listener).last_ts_ms; last_ts_ms != kLongAgoMs) {
    const bool is_repeat = guidance.past
                               ? guidance.past(play.item).plays > 0
                               : std::ranges::count(context.history(), play.item, &ItemRef::index) > 0;
    habits_.learn(is_repeat, play.ts_ms - last_ts_ms);
  }
  if (begins) context = context.paused();
  admit_item(play.item, context);
  const ItemRef item = items_.ref(play.item);
  neighbours_.prefetch(context, item);
  embedding_.learn(context, play.item, items_, random_, play.worth);
  rehearse();
  Context after = context;
  extend(after, play.item, play.liking);
  move_listener(listener, after, play);
  neighbours_.learn_successor(context, item, play.worth);
  neighbours_.learn_companions(context, item, play.worth);
}

void SequenceModel::learn(Index listener, const Play& play, const Guidance& guidance) {
  admit_listener(listener);
  if (is_late(listener, play.ts_ms)) {
    admit_item(play.item, context_of(listener));
  } else {
    learn_transition(listener, play, guidance);
  }
  if (guidance.catalogue != nullptr)
    neighbours_.learn_tags(items_.ref(play.item), guidance.catalogue->tags_of(play.item));
  count_plays(play.item, play.worth);
}

void SequenceModel::count_plays(Index item, float worth) {
  reception_.count(item, worth, 0);
  const auto counts = static_cast<int>(worth == 1 ? 1 : worth + random_.uniform());
  for (int count = 0; count < counts; ++count) items_.count_play(item, random_);
}

/// That the item goes with those of the context, in no order.
void SequenceModel::learn_company(const Context& context, const Play& play,
                                  const catalogue::Catalogue& catalogue) {
  Context all = context;
  all.session_length = static_cast<std::uint16_t>(all.length);
  admit_item(play.item, all);
  embedding_.learn(all, play.item, items_, random_);
  neighbours_.learn_companions(context.paused(), items_.ref(play.item), play.worth);
  neighbours_.learn_tags(items_.ref(play.item), catalogue.tags_of(play.item));
  count_plays(play.item, play.worth);
}

void SequenceModel::learn_late(Index listener, const Play& play, const catalogue::Catalogue& catalogue) {
  Context context = context_of(listener);
  learn_company(context, play, catalogue);
  context.push_late(items_.ref(play.item), play.liking, embedding_.exit(play.item));
  listeners_.write(listener).context = context;
}

bool SequenceModel::learn_approval(Index listener, const Play& play) {
  Context context = context_of(listener);
  if (context.at_start() || context.latest[0].index != play.item || begins_session(listener, play))
    return false;
  const float more = std::max(play.worth - context.weight(0), 0.0F);
  context.set_weight(0, context.weight(0) + more);
  context.like(context.latest[0], more, embedding_.exit(play.item));
  listeners_.write(listener).context = context;
  count_plays(play.item, more);
  return true;
}

void SequenceModel::restore(Index listener, const Play& play) {
  admit_listener(listener);
  Context context = context_of(listener);
  admit_item(play.item, context);
  extend(context, play.item, play.liking);
  context.unlearned = 0;
  listeners_.write(listener).context = context;
}

void SequenceModel::learn_refusal(Index listener, const Play& play, bool is_dislike) {
  admit_listener(listener);
  Context context = context_of(listener);
  admit_item(play.item, context);
  const bool is_in_time = !is_late(listener, play.ts_ms);
  if (is_in_time && begins_session(listener, play)) context = context.paused();
  // Some services send a play when a song begins, and a skip when it is cut short.
  const bool undoes_play = is_in_time && !context.at_start() && context.latest[0].index == play.item;
  reception_.count(play.item, undoes_play ? -context.weight(0) : 0, play.worth);
  const std::size_t age =
      std::ranges::find(context.history(), play.item, &ItemRef::index) - context.history().begin();
  // It also takes back a like or a cart of a while ago.
  if (undoes_play || (age < context.length && context.weight(age) > 1)) {
    context.unlike(context.latest[age], context.weight(age), embedding_.exit(play.item));
    context.erase(age);
  }
  if (is_dislike) context.dislike(items_.ref(play.item));
  if (is_in_time) return move_listener(listener, context, play);
  listeners_.write(listener).context = context;
}

void SequenceModel::reconsider(Index listener, Index item, float old_liking, std::optional<float> liking) {
  if (!knows(listener) || !items_.live(item)) return;
  Context context = context_of(listener);
  const std::size_t age =
      std::ranges::find(context.history(), item, &ItemRef::index) - context.history().begin();
  if (age < context.length && liking) context.set_weight(age, *liking);
  if (age < context.length && !liking) context.erase(age);
  if (liking.value_or(0) <= 0) context.unlike(items_.ref(item), old_liking, embedding_.exit(item));
  if (liking && old_liking <= 0) context.like(items_.ref(item), *liking, embedding_.exit(item));
  listeners_.write(listener).context = context;
}

void SequenceModel::learn_unordered(Index listener, std::span<const Play> plays,
                                    const catalogue::Catalogue& catalogue) {
  admit_listener(listener);
  Context context = context_of(listener);
  for (const Play& play : plays) {
    learn_company(context, play, catalogue);
    extend(context, play.item, play.liking);
  }
  move_listener(listener, context.paused(), {.item = kUnknown, .ts_ms = kLongAgoMs});
}

}  // namespace freshet::sequence
