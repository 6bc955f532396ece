#pragma once

#include "common/extras.hpp"
#include "online_models/core/evictor.hpp"
#include "online_models/core/layout.hpp"
#include "online_models/ratings/lists/list_scores.hpp"
#include "online_models/ratings/lists/recommender.hpp"
#include "online_models/ratings/lookahead.hpp"

namespace freshet::ratings {

/// The step from a rating to a changed state and a published record, the same for every method.
class RatingModel final : public Model {
 public:
  explicit RatingModel(State state);

  [[nodiscard]] const State& state() const { return state_; }

  [[nodiscard]] std::optional<Refusal> check(const Event& event) const override;
  void learn(const Event& event, Outbox& outbox) override;
  void prefetch(const Event& event) const override { lookahead_.push(state_, event); }

  std::optional<Refusal> apply(const Command& command) override;
  void take_descriptions(const Model& other) override;
  void forget(std::string_view key) override;
  [[nodiscard]] const IdTable& keys() const override { return state_.users; }
  bool refit(int sweeps) override;

  [[nodiscard]] Report report() const override;
  void reset_report() override;
  [[nodiscard]] std::size_t memory_bytes() const override;
  [[nodiscard]] std::unique_ptr<Model> clone() const override { return std::make_unique<RatingModel>(*this); }
  void transfer(Archive& archive) override;

 private:
  struct Counters {
    std::uint64_t evictions = 0;
    std::uint64_t repairs = 0;
    std::uint64_t changed_ratings = 0;
    FRESHET_LAYOUT(Counters, 0, 870303, evictions, repairs, changed_ratings)
  };

  struct TakingsBack {
    std::uint64_t withdrawn_ratings = 0;
    std::uint64_t outdated_ratings = 0;
    FRESHET_LAYOUT(TakingsBack, 0, 431830, withdrawn_ratings, outdated_ratings)
  };

  [[nodiscard]] bool withdraws(const Event& event) const {
    return !event.extras.empty() && withdrawn_.of(event).value_or(false);
  }
  Index admit_user(std::string_view id);
  Index admit_item(std::string_view id);
  /// Both return the rating that was predicted.
  double learn_new(const Interaction& interaction, double rating, bool was_withdrawn);
  double learn_change(const Interaction& interaction, float old_rating, double rating);
  void unlearn(const Interaction& interaction, float rating, std::int64_t rated_ms);
  void learn_choice(const Interaction& interaction, double rating);
  [[nodiscard]] bool scores_list() const;
  double score(double rating, Update update, const State::ItemTotal& item);
  void publish(const Event& event, Index user, double predicted, Outbox& outbox);
  void drop_user(Index user);
  void drop_item(Index item);
  void evict();

  State state_;
  Extra<bool> withdrawn_;
  std::uint64_t events_ = 0;
  Scoreboard scoreboard_;
  ListScores list_scores_;
  Counters counters_;
  TakingsBack takings_back_;
  Evictor evictor_;
  std::size_t bytes_per_user_;
  std::size_t bytes_per_item_;
  Recommender recommender_;      // Scratch space for lists.
  mutable Lookahead lookahead_;  // Used by the learning thread alone.
};

}  // namespace freshet::ratings
