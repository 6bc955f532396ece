#pragma once

#include <cmath>

#include "online_models/core/random.hpp"
#include "tests/support/models.hpp"

namespace freshet::testing {

/// What every kind must pass with any settings.
class CommonChecks {
 public:
  CommonChecks(const Kind& kind, Json settings)
      : kind_(kind),
        settings_(std::move(settings)),
        events_(made_up(kind, {.seed = 5, .events = 3000})),
        unbroken_(kind.make(settings_)),
        published_(learn_all(*unbroken_, events_)),
        state_(save_to_string(*unbroken_)) {}

  void run() {
    INFO(kind_.name, " ", settings_.dump());
    REQUIRE(!published_.empty());
    for (const std::string& record : published_) REQUIRE_MESSAGE(Json::accept(record), record);
    state_is_the_same_whether_or_not_it_publishes();
    save_load_and_go_on_equals_an_unbroken_run();
    a_clone_stays_frozen();
    queries_and_checks_change_nothing();
    no_prediction_sees_its_own_value();
    damaged_state_is_refused();
    a_forgotten_key_leaves_no_trace();
    memory_stays_under_its_limit();
  }

 private:
  [[nodiscard]] std::span<const OwnedEvent> first_half() const {
    return std::span(events_).first(events_.size() / 2);
  }
  [[nodiscard]] std::span<const OwnedEvent> second_half() const {
    return std::span(events_).subspan(events_.size() / 2);
  }

  void state_is_the_same_whether_or_not_it_publishes() const {
    const auto model = kind_.make(settings_);
    learn_all(*model, events_, false);
    CHECK((save_to_string(*model) == state_));
  }

  void save_load_and_go_on_equals_an_unbroken_run() const {
    const auto before = kind_.make(settings_);
    auto published = learn_all(*before, first_half());
    const auto after = kind_.make(settings_);
    load_from_string(*after, save_to_string(*before));
    std::ranges::move(learn_all(*after, second_half()), std::back_inserter(published));
    CHECK((published == published_));
    CHECK((save_to_string(*after) == state_));
  }

  void a_clone_stays_frozen() const {
    const auto model = kind_.make(settings_);
    learn_all(*model, first_half());
    const std::string at_cloning = save_to_string(*model);
    const auto frozen = model->clone();
    learn_all(*model, second_half());
    CHECK((save_to_string(*frozen) == at_cloning));
    CHECK((save_to_string(*model) == state_));
  }

  void queries_and_checks_change_nothing() const {
    for (const QuerySpec& query : kind_.queries) {
      INFO(query.name);
      Json arguments = Json::parse(query.example);
      CHECK(ask(kind_, *unbroken_, query.name, arguments) ==
            ask(kind_, *unbroken_->clone(), query.name, arguments));
      if (arguments.contains(kind_.fields.key.name)) arguments[kind_.fields.key.name] = "a stranger";
      std::ignore = answer(query, *unbroken_, Request({}, arguments));
      std::ignore = answer(query, *kind_.make(settings_), Request({}, arguments));
    }
    std::ignore = unbroken_->check({"a stranger", "a novelty", 1e300, 0, 0});
    CHECK((save_to_string(*unbroken_) == state_));
  }

  void no_prediction_sees_its_own_value() const {
    if (std::isnan(events_.back().value) || published_.size() != events_.size()) return;
    auto changed = events_;
    changed.back().value = std::ranges::find_if(events_, [&](auto& other) {
                             return other.value != events_.back().value;
                           })->value;
    const auto published = learn_all(*kind_.make(settings_), changed);
    CHECK(std::equal(published.begin(), published.end() - 1, published_.begin()));
    CHECK(Json::parse(published.back()).at("predicted") == Json::parse(published_.back()).at("predicted"));
  }

  void damaged_state_is_refused() const {
    Random random(3);
    for (int trial = 0; trial < 10; ++trial) {
      std::string damaged = state_;
      const std::size_t at = random.below(static_cast<std::uint32_t>(damaged.size()));
      damaged[at] ^= 0x10;
      CHECK_THROWS_AS(load_from_string(*kind_.make(settings_), damaged), DamagedState);
      CHECK_THROWS_AS(load_from_string(*kind_.make(settings_), state_.substr(0, at)), DamagedState);
    }
  }

  void a_forgotten_key_leaves_no_trace() const {
    const std::string secret = "secret-key";
    auto events = events_;
    for (OwnedEvent& event : events) {
      if (event.key == events_.back().key) event.key = secret;
    }
    const auto model = kind_.make(settings_);
    learn_all(*model, events);
    REQUIRE(save_to_string(*model).find(secret) != std::string::npos);
    model->forget(secret);
    model->forget("a stranger");
    model->keys().for_each([&](std::string_view key) { REQUIRE(key != secret); });
    CHECK(save_to_string(*model).find(secret) == std::string::npos);
  }

  void memory_stays_under_its_limit() const {
    const auto model = kind_.make(settings_);
    const std::size_t limit = (model->memory_bytes() + 2 * unbroken_->memory_bytes()) / 3;
    model->limit_memory(limit);
    for (const OwnedEvent& event : events_) {
      learn_all(*model, {&event, 1});
      REQUIRE(model->memory_bytes() <= limit);
    }
    CHECK(model->report().counters.at("evictions") > 0);
  }

  const Kind& kind_;
  Json settings_;
  std::vector<OwnedEvent> events_;
  std::unique_ptr<Model> unbroken_;
  std::vector<std::string> published_;
  std::string state_;
};

}  // namespace freshet::testing
