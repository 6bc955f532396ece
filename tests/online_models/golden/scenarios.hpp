#pragma once

#include "online_models/core/hash.hpp"
#include "online_models/core/random.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {

/// What a method did in all its scenarios.
struct Outputs {
  std::uint64_t digest = 0;  ///< Of every record, refusal, answer, score and saved byte.
  std::vector<double>
      figures;  ///< The model's mean scores in the first scenario, which rounding hardly moves.
};

/// Takes one method through seeded events under several settings.
class Scenarios {
 public:
  static Outputs run(const Kind& kind, const std::string& method) {
    Scenarios scenarios(kind);
    for (Json settings : settings_of(kind)) {
      settings["method"] = method;
      scenarios.run_one(settings);
    }
    return scenarios.outputs_;
  }

 private:
  explicit Scenarios(const Kind& kind) : kind_(kind) {}

  static Json settings_of(const Kind& kind) {
    static const Json all = Json::parse(R"({
      "rating": [{}, {"publish_top": 5, "factors": 12}, {"publish_top": 5, "lists": "trending"}],
      "play": [{}, {"publish_top": 20, "dimensions": 5, "context": 2, "popularity": false}],
      "traffic": [{}, {"publish_steps": 30, "time_zone": "Europe/Berlin", "lags": [1, 2, 24]},
                  {"aggregate": "count", "step": "1h"}, {"aggregate": "mean", "step": "2h"}]})");
    return all.value(kind.name, Json::array({Json::object()}));
  }

  [[nodiscard]] std::vector<OwnedEvent> events_for(const Json& settings) const {
    // With more items, Eigen would cut its products into blocks by the size of the machine's cache.
    constexpr std::uint32_t kItems = 200;
    const bool series = kind_.name == "traffic";
    auto events = made_up(kind_, {.seed = 11, .keys = series ? 3U : 150U, .items = kItems, .events = 8000});
    if (settings.contains("aggregate")) events = as_hits(events);
    // Made-up streams are tidier than real ones. These get gaps, late events, corrections and long pauses.
    constexpr std::int64_t kDayMs = 86'400'000;
    Random random(12);
    std::vector<OwnedEvent> untidy;
    std::int64_t paused_ms = 0;
    for (OwnedEvent& event : events) {
      if (random.below(series ? 3000 : 50) == 0) paused_ms += kDayMs;
      event.ts_ms += paused_ms;
      const std::uint32_t accident = random.below(200);
      if (accident == 0) continue;
      if (kind_.name == "play" && accident < 40) {
        constexpr std::array kActions{"buy", "cart", "skip", "dislike"};
        event.extras =
            extras_of(kind_, {{"action", kActions[accident % 4]}, {"artist", event.item.substr(0, 6)}});
      }
      untidy.push_back(event);
      if (kind_.name == "rating" && accident == 3)
        untidy.push_back({event.key, event.item, NAN, event.ts_ms, extras_of(kind_, {{"withdrawn", true}})});
      if (accident == 1) untidy.push_back({event.key, event.item, event.value, event.ts_ms - kDayMs});
      if (accident == 2) untidy.push_back({event.key, event.item, event.value + 1, event.ts_ms});
    }
    return untidy;
  }

  void run_one(const Json& settings) {
    const auto events = events_for(settings);
    const std::size_t first_part = events.size() * 3 / 4;
    const auto model = kind_.make(settings);
    const std::size_t empty_bytes = model->memory_bytes();
    learn(*model, std::span(events).first(first_part));
    if (outputs_.figures.empty()) note_figures(*model);
    for (const CommandSpec& command : kind_.commands) {
      if (command.remove) continue;
      const std::string id = command.collection == "items" ? events.front().item : "example";
      REQUIRE(!model->apply({command.collection, id, false, Request({}, Json::parse(command.example))}));
    }
    observe(*model);

    model->refit(2);
    model->forget(events.back().key);
    const std::size_t rest = events.size() - first_part;
    learn(*model, std::span(events).subspan(first_part, rest / 2));
    model->limit_memory((empty_bytes + 2 * model->memory_bytes()) / 3);
    learn(*model, std::span(events).subspan(first_part + rest / 2));
    REQUIRE(model->report().counters.at("evictions") > 0);
    Outbox outbox;
    model->flush(outbox);
    add(outbox);
    observe(*model);
  }

  void learn(Model& model, std::span<const OwnedEvent> events) {
    Outbox outbox;
    for (const OwnedEvent& event : events) {
      while (model.due(event.ts_ms)) model.advance(event.ts_ms, outbox);
      if (const auto refusal = model.check(event.view())) {
        add(refusal->cause);
      } else {
        model.learn(event.view(), outbox);
      }
    }
    add(outbox);
  }

  void observe(Model& model) {
    for (const QuerySpec& query : kind_.queries) {
      const auto result = answer(query, model, Request({}, Json::parse(query.example)));
      add(result ? result->dump() : "refused");
    }
    add(std::to_string(model.memory_bytes()));
    add(save_to_string(model));
  }

  void note_figures(const Model& model) {
    for (const Score& score : model.report().scores) {
      if (score.predictor == "model") outputs_.figures.push_back(score.lifetime.sum / score.lifetime.count);
    }
  }

  void add(std::string_view bytes) { outputs_.digest = hash_bytes(bytes, outputs_.digest); }
  void add(const Outbox& outbox) {
    for (std::size_t i = 0; i < outbox.size(); ++i) {
      add(outbox[i].key);
      add(outbox[i].json);
    }
  }

  const Kind& kind_;
  Outputs outputs_;
};

}  // namespace freshet::testing
