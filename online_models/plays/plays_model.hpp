#pragma once

#include "online_models/catalogue/list_maker.hpp"
#include "online_models/core/evictor.hpp"
#include "online_models/patterns/queries.hpp"
#include "online_models/plays/accuracy.hpp"
#include "online_models/plays/pasts.hpp"
#include "online_models/plays/play_reader.hpp"
#include "online_models/plays/song_lists.hpp"

namespace freshet::plays {

using Patterns = patterns::PatternStore<std::string>;

/// Gives the sequence model its ids, and publishes each listener's next songs.
class PlaysModel final : public Model, public patterns::PatternHolder<std::string> {
 public:
  PlaysModel(const sequence::Settings& settings, std::size_t publish_top, ActionNames actions);

  [[nodiscard]] const IdTable& songs() const { return songs_; }
  [[nodiscard]] const catalogue::Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const sequence::SequenceModel& sequence() const { return sequence_; }
  /// `listener` may be kUnknown. Valid until the model next changes.
  [[nodiscard]] Listening listening_of(Index listener) const;
  /// Keeps from a list what the listener has disliked, and if asked what they have bought.
  void leave_out_own(Index listener, bool bought_too, catalogue::ListFilter& filter) const;
  /// The time of the latest event.
  [[nodiscard]] std::int64_t clock_ms() const { return clock_ms_; }

  [[nodiscard]] const Patterns& patterns() const override { return patterns_; }
  [[nodiscard]] std::vector<std::string> latest(std::string_view key, std::size_t length) const override;

  [[nodiscard]] std::optional<Refusal> check(const Event& /*event*/) const override { return std::nullopt; }
  void learn(const Event& event, Outbox& outbox) override;
  void prefetch(const Event& event) const override;
  std::optional<Refusal> apply(const Command& command) override;
  void take_descriptions(const Model& other) override;
  void forget(std::string_view key) override;
  [[nodiscard]] const IdTable& keys() const override { return listeners_; }
  [[nodiscard]] Report report() const override;
  void reset_report() override;
  [[nodiscard]] std::size_t memory_bytes() const override;
  [[nodiscard]] std::unique_ptr<Model> clone() const override { return std::make_unique<PlaysModel>(*this); }
  void transfer(Archive& archive) override;

 private:
  [[nodiscard]] sequence::Guidance guidance_for(Index listener) const;
  Index learn_action(const Event& event, const PlayReader::Meaning& meaning);
  void offer_next_songs(Index listener, const catalogue::ListFilter& filter);
  void publish(const Event& event, const catalogue::ListFilter& filter, Outbox& outbox);
  void seed_pasts();
  void drop_listener(Index listener);
  void drop_song(Index song);
  void evict();

  std::size_t publish_top_;
  PlayReader reader_;
  IdTable listeners_;
  IdTable songs_;
  sequence::SequenceModel sequence_;
  Pasts pasts_;
  catalogue::Catalogue catalogue_;
  Patterns patterns_;
  Accuracy accuracy_;
  Evictor evictor_;
  std::uint64_t evictions_ = 0;
  std::uint64_t late_plays_ = 0;
  std::uint64_t refusals_ = 0;
  std::uint64_t events_ = 0;
  std::int64_t clock_ms_ = std::numeric_limits<std::int64_t>::min() / 2;
  TopK next_songs_;  // Scratch for `learn`, as is the next.
  std::vector<catalogue::Listed> list_;
};

}  // namespace freshet::plays
