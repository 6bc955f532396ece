#pragma once

#include "online_models/catalogue/catalogue.hpp"
#include "online_models/core/evictor.hpp"
#include "online_models/patterns/queries.hpp"
#include "online_models/plays/accuracy.hpp"

namespace freshet::plays {

using Patterns = patterns::PatternStore<std::string>;

/// Gives the sequence model its ids, and publishes each listener's next songs.
class PlaysModel final : public Model, public patterns::PatternHolder<std::string> {
 public:
  PlaysModel(const sequence::Settings& settings, std::size_t publish_top)
      : publish_top_(publish_top), sequence_(settings) {}

  [[nodiscard]] const IdTable& songs() const { return songs_; }
  [[nodiscard]] const catalogue::Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const sequence::SequenceModel& sequence() const { return sequence_; }
  /// The start symbol for a listener who is unknown.
  [[nodiscard]] sequence::Context context_of(std::string_view listener) const;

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
  void offer_next_songs(Index listener);
  void publish(const Event& event, Outbox& outbox) const;
  void drop_listener(Index listener);
  void drop_song(Index song);
  void evict();

  std::size_t publish_top_;
  IdTable listeners_;
  IdTable songs_;
  sequence::SequenceModel sequence_;
  catalogue::Catalogue catalogue_;
  Patterns patterns_;
  Accuracy accuracy_;
  Evictor evictor_;
  std::uint64_t evictions_ = 0;
  std::uint64_t late_plays_ = 0;
  TopK next_songs_;  // Scratch for `learn`.
};

}  // namespace freshet::plays
