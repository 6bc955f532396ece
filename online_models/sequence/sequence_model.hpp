#pragma once

#include "online_models/sequence/habits.hpp"
#include "online_models/sequence/ranking.hpp"
#include "online_models/sequence/reception.hpp"

namespace freshet::sequence {

/// A listener's choice of an item.
struct Play {
  Index item;
  std::int64_t ts_ms;
  float liking = 1;  ///< From −1 for an item that was disliked, through 1 for an ordinary play, to 7.
  float worth = 1;   ///< As how many ordinary plays it counts for other listeners: above 0, and at most 7.
  std::uint64_t session = 0;  ///< A hash of its session's id, or 0.
};

/// Learns from sequences which item comes next, at a cost per play that does not grow with the catalogue.
/// Listeners and items are dense indices that the caller owns, and may reuse once they are forgotten here.
/// A copy is cheap, as one of Rows is.
///
///     model.learn(listener, {item, ts_ms}, guidance_before_the_play);
///     Ranking ranking;
///     model.rank(model.context_of(listener), guidance_now, ranking);
///     ranking.likeliest(10, best);
class SequenceModel {
 public:
  explicit SequenceModel(const Settings& settings = {});

  [[nodiscard]] std::size_t dimensions() const { return settings_.dimensions; }
  [[nodiscard]] const Items& items() const { return items_; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] const Neighbours& neighbours() const { return neighbours_; }

  [[nodiscard]] const Reception& reception() const { return reception_; }
  [[nodiscard]] const Habits& habits() const { return habits_; }

  /// The start symbol for a listener who is unknown. Valid until an item is next forgotten.
  [[nodiscard]] Context context_of(Index listener) const;
  /// How long a known listener will have been away by this time.
  [[nodiscard]] std::int64_t absence_ms(Index listener, std::int64_t ts_ms) const {
    return knows(listener) ? ts_ms - listeners_.read(listener).last_ts_ms : 0;
  }
  /// Whether a play would follow a pause or name another session than the last, and so begin one.
  [[nodiscard]] bool begins_session(Index listener, std::int64_t ts_ms, std::uint64_t session = 0) const;
  /// Moves a context on by an item that is live, and learns nothing.
  void extend(Context& context, Index item, float liking = 1) const;
  /// What followed the context's last item before. It may mention removed items.
  [[nodiscard]] const Tally& successors(const Context& context) const {
    return neighbours_.successors(context).tally;
  }

  /// For an item that is no candidate: ln P by the embedding, but for a term that all items share.
  [[nodiscard]] float rough_score(const Vector& position, Index item) const {
    return embedding_.score(position, item, items_) + reception_.log_share_kept(item);
  }
  /// Scores the candidates only.
  void rank(const Context& context, const Guidance& guidance, Ranking& ranking) const;
  /// ln P of every index below items().end(), exactly normalised; kNoScore where no item lives.
  /// Reads the whole catalogue.
  void log_probabilities(const Context& context, const Guidance& guidance, std::vector<float>& result) const;

  /// Whether a play at this time would be older than the listener's last.
  [[nodiscard]] bool is_late(Index listener, std::int64_t ts_ms) const;
  /// Whether the next `learn` ranks. Otherwise its guidance needs no `allowed` or `suggestions`.
  [[nodiscard]] bool wants_guidance() const;
  /// Adds the listener and the item if they are new. A late play counts for popularity alone.
  void learn(Index listener, const Play& play, const Guidance& guidance = {});
  /// Learns from a late play all but its place in the order.
  void learn_late(Index listener, const Play& play, const catalogue::Catalogue& catalogue);
  /// Learns that the item which the listener is playing is worth more than a play. False if they are playing
  /// none, or another.
  bool learn_approval(Index listener, const Play& play);
  /// Gives the listener back an item that they took back. No other listener's lists learn from it again.
  void restore(Index listener, const Play& play);
  /// Counts a skip or a dislike against the item, and leaves the listener where they were before it. A
  /// dislike also counts against the item's like, for this listener.
  void learn_refusal(Index listener, const Play& play, bool is_dislike);
  /// Changes what a listener made of an item that they chose, or with no `liking` takes the choice back. What
  /// other listeners' lists have learned from it stays.
  void reconsider(Index listener, Index item, float old_liking, std::optional<float> liking);
  /// Learns that a listener likes these, in no known order, and starts a new session.
  void learn_unordered(Index listener, std::span<const Play> plays, const catalogue::Catalogue& catalogue);
  void prefetch_listener(Index listener) const;

  /// Both take constant time, and accept an index that is unknown.
  void forget_listener(Index listener);
  void forget_item(Index item);

  [[nodiscard]] std::size_t memory_bytes() const;
  void transfer(Archive& archive);

 private:
  static constexpr std::int64_t kLongAgoMs = std::numeric_limits<std::int64_t>::min() / 2;

  struct Listener {
    Context context;
    std::int64_t last_ts_ms;
    std::uint64_t session = 0;
    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Listener, 1, 325492, context, last_ts_ms, session)
  };

  [[nodiscard]] bool knows(Index listener) const { return listeners_.read(listener).context.listener != 0; }
  [[nodiscard]] bool begins_session(Index listener, const Play& play) const {
    return begins_session(listener, play.ts_ms, play.session);
  }
  void admit_listener(Index listener);
  void move_listener(Index listener, const Context& context, const Play& play);
  void admit_item(Index item, const Context& context);
  void rank_by_network(const Context& context, const Guidance& guidance, Ranking& ranking) const;
  void train_on_some_question(const Context& context, const Play& play, const Guidance& guidance,
                              bool begins_session);
  void train_reranker(const Context& context, const Play& play, const Guidance& guidance);
  void learn_transition(Index listener, const Play& play, const Guidance& guidance);
  void learn_company(const Context& context, const Play& play, const catalogue::Catalogue& catalogue);
  void count_plays(Index item, float worth);
  void rehearse();
  /// In migrations/.
  void load_listeners_of_version_1(Archive& archive);

  Settings settings_;
  Random random_;
  Items items_;
  Embedding embedding_;
  Neighbours neighbours_;
  Reception reception_;
  Reranker reranker_;
  SparseRows<Listener> listeners_;
  Index listeners_end_ = 0;  // One more than the highest index so far.
  Index listener_count_ = 0;
  Serial last_listener_ = 0;
  Habits habits_;
};

}  // namespace freshet::sequence
