#pragma once

#include "online_models/patterns/queries.hpp"
#include "online_models/traffic/forecasters.hpp"
#include "online_models/traffic/gatherer.hpp"
#include "online_models/traffic/time/cadence.hpp"

namespace freshet::traffic {

/// Turns events into the values of slots, as samples or by gathering, and has Forecasters learn those.
/// Series share nothing, so each one's results depend on its own events alone.
class TrafficModel final : public Model, public patterns::PatternHolder<double> {
 public:
  explicit TrafficModel(Settings settings);

  [[nodiscard]] std::optional<Refusal> check(const Event& event) const override;
  void learn(const Event& event, Outbox& outbox) override;
  void prefetch(const Event& event) const override;

  [[nodiscard]] bool due(std::int64_t now_ms) const override { return gatherer_.due(now_ms); }
  void advance(std::int64_t now_ms, Outbox& outbox) override;
  void flush(Outbox& outbox) override;

  std::optional<Refusal> apply(const Command& command) override;
  void take_descriptions(const Model& other) override;
  void forget(std::string_view key) override;
  [[nodiscard]] const IdTable& keys() const override { return ids_; }

  [[nodiscard]] Report report() const override;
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
  [[nodiscard]] bool gathers() const { return settings_->aggregate != Aggregate::none; }
  [[nodiscard]] std::int64_t slot_of_sample(Index index, std::int64_t ts_ms) const;
  [[nodiscard]] std::optional<Refusal> check_sample(Index index, std::int64_t ts_ms) const;

  void learn_sample(Index index, const Event& event, Outbox& outbox);
  void learn_closed(Index index, Gatherer::Closed closed, Outbox& outbox);
  void add_gauges(Index index, Report& report) const;
  void drop_series(Index index);
  bool publish_if_cut_short(Index index, Gatherer::Closed closed, Outbox& outbox) const;
  void evict();

  std::shared_ptr<const Settings> settings_;
  IdTable ids_;
  Rows<Cadence> cadences_;
  Gatherer gatherer_;
  Forecasters forecasters_;
  patterns::PatternStore<double> patterns_;
  std::uint64_t events_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace freshet::traffic
