#pragma once

#include <vector>

#include "online_models/core/layout.hpp"
#include "online_models/sequence/reranker.hpp"

namespace freshet::sequence {

/// Shifts scores so that their exponentials sum to exp(log_mass). Those that are kNoScore stay so.
void normalise(std::vector<float>& scores, float log_mass);

/// The likely next items in one context. About 30 kB, meant for the stack: `Ranking ranking;`.
class Ranking {
 public:
  [[nodiscard]] std::size_t size() const { return candidates_.size; }
  [[nodiscard]] Index item(std::size_t place) const { return candidates_.items[place]; }
  [[nodiscard]] float log_probability(std::size_t place) const {
    return outcomes_.scores[place] - outcomes_.log_total;
  }
  /// That an item which is no candidate comes next.
  [[nodiscard]] float other_log_probability() const { return log_probability(size()); }

  /// Resets `best` to the `count` likeliest candidates, each scored by its log-probability.
  void likeliest(std::size_t count, TopK& best) const;

 private:
  friend class SequenceModel;

  Candidates candidates_;
  Outcomes outcomes_;
};

/// Learns from sequences which item comes next, at a cost per play that does not grow with the catalogue.
/// Listeners and items are dense indices that the caller owns, and may reuse once they are forgotten here.
/// A copy is cheap, as one of Rows is.
///
///     model.learn(listener, item, ts_ms, guidance_before_the_play);
///     Ranking ranking;
///     model.rank(model.context_of(listener), guidance_now, ranking);
///     ranking.likeliest(10, best);
class SequenceModel {
 public:
  explicit SequenceModel(const Settings& settings = {});

  [[nodiscard]] const Items& items() const { return items_; }
  [[nodiscard]] const Embedding& embedding() const { return embedding_; }

  /// The start symbol for a listener who is unknown. Valid until an item is next forgotten.
  [[nodiscard]] Context context_of(Index listener) const;
  /// Moves a context on by an item that is live, and learns nothing.
  void extend(Context& context, Index item) const;
  /// What followed the context's last item before. It may mention removed items.
  [[nodiscard]] const Tally& successors(const Context& context) const {
    return neighbours_.successors(context).tally;
  }

  /// Scores the candidates only.
  void rank(const Context& context, const Guidance& guidance, Ranking& ranking) const;
  /// ln P of every index below items().end(), exactly normalised; kNoScore where no item lives.
  /// Reads the whole catalogue.
  void log_probabilities(const Context& context, std::vector<float>& result) const;

  /// Whether a play at this time would be older than the listener's last.
  [[nodiscard]] bool is_late(Index listener, std::int64_t ts_ms) const;
  /// Whether the next `learn` reads its guidance, which may otherwise be left empty.
  [[nodiscard]] bool wants_guidance() const;
  /// Adds the listener and the item if they are new. A late play counts for popularity alone.
  void learn(Index listener, Index item, std::int64_t ts_ms, const Guidance& guidance = {});
  void prefetch_listener(Index listener) const;

  /// Both take constant time, and accept an index that is unknown.
  void forget_listener(Index listener);
  void forget_item(Index item);

  [[nodiscard]] std::size_t memory_bytes() const;
  void transfer(Archive& archive);

 private:
  struct Listener {
    Context context;
    std::int64_t last_ts_ms;
    FRESHET_LAYOUT(Listener, 0, 398467, context, last_ts_ms)
  };

  [[nodiscard]] bool knows(Index listener) const {
    return listener < listeners_.size() && listeners_.read(listener).context.listener != 0;
  }
  void add_listener(Index listener);
  void add_item(Index item, const Context& context);
  void train_reranker(const Context& context, Index item, const Guidance& guidance);

  Settings settings_;
  Random random_;
  Items items_;
  Embedding embedding_;
  Neighbours neighbours_;
  Reranker reranker_;
  Rows<Listener> listeners_;
  Index listener_count_ = 0;
  Serial last_listener_ = 0;
};

}  // namespace freshet::sequence
