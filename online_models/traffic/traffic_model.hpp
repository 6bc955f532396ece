#pragma once

#include "online_models/core/evictor.hpp"
#include "online_models/patterns/queries.hpp"
#include "online_models/traffic/counters.hpp"
#include "online_models/traffic/gathering/gatherer.hpp"
#include "online_models/traffic/record.hpp"
#include "online_models/traffic/time/cadence.hpp"
#include "online_models/traffic/time/waiting_samples.hpp"

namespace freshet::traffic {

/// Turns events into the values of slots, as samples or by gathering, and has Forecasters learn those.
/// Series share nothing but memory, so each one's results depend on its own events alone.
class TrafficModel final : public Model, public patterns::PatternHolder<double> {
 public:
  explicit TrafficModel(Settings settings);

  [[nodiscard]] std::optional<Refusal> check(const Event& event) const override;
  void learn(const Event& event, Outbox& outbox) override;
  void prefetch(const Event& event) const override;

  [[nodiscard]] bool due(std::int64_t now_ms) const override {
    return gatherer_.due(now_ms) || waiting_.due(now_ms);
  }
  void advance(std::int64_t now_ms, Outbox& outbox) override;
  void flush(Outbox& outbox) override;

  std::optional<Refusal> apply(const Command& command) override;
  void take_descriptions(const Model& other) override;
  void pass_over(const Event& event) override;
  void resume_after(const Model& present) override;
  void catch_up_with(const Model& present, std::int64_t now_ms) override;
  void forget(std::string_view key) override;
  [[nodiscard]] const IdTable& keys() const override { return ids_; }

  [[nodiscard]] Report report() const override;
  [[nodiscard]] std::string notice() const override;
  void reset_report() override;
  [[nodiscard]] std::size_t memory_bytes() const override;
  [[nodiscard]] std::unique_ptr<Model> clone() const override {
    return std::make_unique<TrafficModel>(*this);
  }
  void transfer(Archive& archive) override;

  [[nodiscard]] const patterns::PatternStore<double>& patterns() const override { return patterns_; }
  [[nodiscard]] std::vector<double> latest(std::string_view key, std::size_t length) const override;

  [[nodiscard]] const Settings& settings() const { return *settings_; }
  [[nodiscard]] const Forecasters& forecasters() const { return forecasters_; }

 private:
  /// Most series with fewer are one-offs, and none has a use for more than its last value.
  static constexpr std::uint64_t kValuesForSeat = 10;

  struct Placed {
    Observation seen;
    bool corrects;
  };

  [[nodiscard]] bool gathers() const { return settings_->aggregate != Aggregate::none; }
  [[nodiscard]] static Refusal too_late(std::int64_t ts_ms);
  /// Whether a counter's increase over a reset is so like the series' others that little of it can be
  /// missing.
  [[nodiscard]] bool is_plausible(Index index, double increase) const;
  void publish(JsonWriter& opened, Index index, const Observation& seen, Mark mark) const;

  /// In gauges.cpp.
  void add_incidents(Report& report) const;
  void add_gauges(Index index, Report& report) const;
  [[nodiscard]] double peak_ahead(Index index) const;

  /// In samples.cpp.
  [[nodiscard]] std::int64_t slot_of_sample(Index index, std::int64_t ts_ms) const;
  [[nodiscard]] std::optional<Refusal> check_sample(Index index, const Event& event) const;
  [[nodiscard]] bool must_wait(Index index, const Event& event) const;
  void take_sample(Index index, const Event& event, Outbox& outbox);
  void take_value(Index index, const Event& event, Outbox& outbox);
  void release_samples(Index index, std::int64_t through_ms, Outbox& outbox);
  Placed place_sample(Index index, std::int64_t ts_ms, double value, Outbox& outbox);
  Placed learn_sample(Index index, std::int64_t ts_ms, double value, Scoring scoring, Outbox& outbox);
  Observation learn_all_again(Index index, std::int64_t ts_ms, double value, Outbox& outbox);

  /// In slots.cpp. `gather` returns whether the event is the first of its slot.
  bool gather(Index index, const Event& event, Outbox& outbox);
  Gatherer::Added gather_increases(Index index, const Event& event);
  void close_next(Index index, Outbox& outbox);
  void learn_closed(Index index, const Gatherer::Slot& closed, Outbox& outbox);
  void correct_slots(Index index, Outbox& outbox);
  void flush_slots(Index index, Outbox& outbox);
  /// Opens a slot's record under the id that its mark calls for.
  JsonWriter& open_record(Index index, const Gatherer::Slot& slot, Mark mark, Outbox& outbox) const;
  void publish_before_eviction(Index index, Outbox& outbox);
  [[nodiscard]] const TrafficModel* on_same_grid(const Model& model) const;

  /// In memory.cpp.
  /// Gives a series the seat or the checkpoint that it needs for `next`, with which it has had so many
  /// `values`. It may evict other series.
  void prepare(Index index, const SlotValue& next, std::uint64_t values, Outbox& outbox);
  [[nodiscard]] bool has_room_for_seat() const;
  [[nodiscard]] bool has_stopped(Index index, std::int64_t now_ms) const;
  void evict(Outbox& outbox);
  void evict_series(Index index, Outbox& outbox);
  void drop_series(Index index);

  std::shared_ptr<const Settings> settings_;
  IdTable ids_;
  Rows<Cadence> cadences_;
  WaitingSamples waiting_;
  Counters counters_;
  Gatherer gatherer_;
  Forecasters forecasters_;
  patterns::PatternStore<double> patterns_;
  std::uint64_t events_ = 0;
  Evictor evictor_;
  std::uint64_t evictions_ = 0;
  std::uint64_t cramped_values_ = 0;  // Learned without the seat that their series was due.
};

}  // namespace freshet::traffic
