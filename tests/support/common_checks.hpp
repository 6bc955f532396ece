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
        events_(make_events()),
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
  [[nodiscard]] bool gathers() const { return settings_.value("aggregate", "none") != "none"; }
  [[nodiscard]] std::vector<OwnedEvent> make_events() const {
    auto events = made_up(kind_, {.seed = 5, .events = 3000});
    if (gathers()) return as_hits(events);
    return events;
  }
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
    for (const std::size_t at : {events_.size() / 3, events_.size() / 2, events_.size() * 9 / 10}) {
      INFO("event ", at);
      std::isnan(events_[at].value) ? no_list_sees_its_own_item(at) : no_forecast_sees_its_own_value(at);
    }
  }

  /// The first record that differs from those of the unbroken run, and its number.
  [[nodiscard]] std::pair<Json, std::size_t> first_difference(std::span<const OwnedEvent> events) const {
    const auto published = learn_all(*kind_.make(settings_), events);
    const auto [different, original] = std::ranges::mismatch(published, published_);
    REQUIRE((different != published.end() && original != published_.end()));
    return {Json::parse(*different), different - published.begin()};
  }

  /// The number of the record that tells of an event: its own, or that of the slot that gathered it.
  [[nodiscard]] std::size_t record_of(std::size_t at) const {
    if (!gathers()) {
      REQUIRE(published_.size() == events_.size());
      return at;
    }
    const auto slot = std::find_if(published_.rbegin(), published_.rend(), [&](const std::string& text) {
      const Json record = Json::parse(text);
      return record.at(kind_.fields.key.name) == events_[at].key && record.at("ts") <= events_[at].ts_ms;
    });
    REQUIRE(slot != published_.rend());
    return published_.rend() - slot - 1;
  }

  void no_forecast_sees_its_own_value(std::size_t at) const {
    const auto check_unseen = [&](std::span<const OwnedEvent> events) {
      const auto [record, number] = first_difference(events);
      CHECK(number == record_of(at));
      const Json original = Json::parse(published_[number]);
      CHECK(record.at(kind_.fields.value.name) != original.at(kind_.fields.value.name));
      REQUIRE(original.at("predicted").is_number());
      for (const char* name : {"predicted", "lower", "upper"}) {
        CHECK(record.value(name, Json()) == original.value(name, Json()));
      }
    };
    OwnedEvent other = events_[at];
    const auto [least, most] = std::ranges::minmax_element(events_, {}, &OwnedEvent::value);
    other.value = other.value == most->value ? least->value : most->value;
    if (settings_.value("aggregate", "none") != "count") {
      auto changed = events_;
      changed[at] = other;
      check_unseen(changed);
    }
    if (gathers()) {
      auto added = events_;
      added.insert(added.begin() + static_cast<std::ptrdiff_t>(at), other);
      check_unseen(added);
    }
  }

  /// A play's value is its item. Whichever that is, it is scored against the list published before it.
  void no_list_sees_its_own_item(std::size_t from) const {
    const auto earlier_by_same_key = [&](std::size_t at) {
      return std::find_if(events_.rend() - static_cast<std::ptrdiff_t>(at), events_.rend(),
                          [&](const OwnedEvent& event) { return event.key == events_[at].key; });
    };
    std::size_t at = from;
    while (earlier_by_same_key(at) == events_.rend()) ++at;
    auto changed = events_;
    changed[at].item = "a novelty";
    CHECK(first_difference(changed).second == record_of(at));

    constexpr std::size_t kScored = 10;
    const Json listed = Json::parse(published_[events_.rend() - earlier_by_same_key(at) - 1]).at("next");
    std::vector<std::string> items{"a novelty", events_[at].item, events_[at / 2].item};
    for (const Json& entry : listed) items.push_back(entry.at("item"));
    const auto before = kind_.make(settings_);
    learn_all(*before, std::span(events_).first(at));
    before->reset_report();
    for (const std::string& item : items) {
      const auto model = before->clone();
      changed[at].item = item;
      learn_all(*model, {&changed[at], 1});
      std::size_t place = 0;
      while (place < listed.size() && listed[place].at("item") != item) ++place;
      const double scored = reciprocal_rank(*model);
      if (place < std::min(listed.size(), kScored)) {
        CHECK(scored == 1.0 / static_cast<double>(place + 1));
      } else if (listed.size() >= kScored) {
        CHECK(scored == 0);
      } else {  // Only the head of the scored list is published.
        CHECK(scored <= 1.0 / static_cast<double>(listed.size() + 1));
      }
    }
  }

  /// Of the one play that was scored.
  static double reciprocal_rank(const Model& model) {
    const std::vector<Score> scores = model.report().scores;
    const auto found = std::ranges::find_if(scores, [](const Score& score) {
      return score.predictor == "model" && score.measure == Measure::reciprocal_rank_at_10;
    });
    REQUIRE((found != scores.end() && found->lifetime.count == 1));
    return found->lifetime.sum;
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
    auto counters = model->report().counters;
    CHECK(counters.at("evictions") + counters["cramped_values"] > 0);
  }

  const Kind& kind_;
  Json settings_;
  std::vector<OwnedEvent> events_;
  std::unique_ptr<Model> unbroken_;
  std::vector<std::string> published_;
  std::string state_;
};

}  // namespace freshet::testing
