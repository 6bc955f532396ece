#include "online_models/core/page.hpp"
#include "online_models/core/settings_reader.hpp"
#include "tests/online_models/ratings/cinema.hpp"
#include "tests/support/common_checks.hpp"

namespace freshet::ratings {

TEST_CASE("published lists pass the common checks") {
  for (const char* lists : {"trending", "sequence"})
    testing::CommonChecks(kind(), {{"lists", lists}, {"publish_top", 3}}).run();
}

TEST_CASE("a record holds what `predict` said just before") {
  for (const std::string& method : kind().methods) {
    Cinema cinema(Json{{"method", method}});
    for (const auto& event : testing::made_up(kind(), {.keys = 30, .items = 60, .events = 600})) {
      cinema.now_ms = event.ts_ms;
      const double said = cinema.ask(
          "predict", {{"user", event.key}, {"item", event.item}, {"ts", event.ts_ms}})["predicted"];
      REQUIRE(std::abs(cinema.rate(event.key, event.item, event.value)["predicted"].get<double>() - said) <
              1.5e-4);
    }
  }
}

TEST_CASE("the report scores the model beside the global and item means") {
  Cinema cinema;
  double squares = 0;
  for (const auto& [user, film, rating] : {std::tuple("a", "x", 4), {"b", "y", 2}, {"c", "x", 5}}) {
    squares += std::pow(cinema.rate(user, film, rating)["predicted"].get<double>() - rating, 2);
  }
  CHECK(cinema.mean("model") == doctest::Approx(squares / 3));
  // The first guess is the middle of the range.
  CHECK(cinema.mean("global_mean", Measure::absolute_error) == doctest::Approx((1 + 2 + 2) / 3.0));
  CHECK(cinema.mean("item_mean") == doctest::Approx((1 + 4 + 1) / 3.0));
}

TEST_CASE("a changed rating replaces the old one, and a repeated one teaches nothing") {
  for (const std::string& method : kind().methods) {
    INFO(method);
    const auto after = [&](const std::vector<double>& ratings) {
      Cinema cinema(Json{{"method", method}});
      cinema.warm_up();
      const auto before = cinema.model->report().sizes.at("ratings");
      for (const double rating : ratings) cinema.rate("ann", "new", rating);
      CHECK(cinema.model->report().sizes.at("ratings") == before + 1);
      return cinema.predict("bob", "new");
    };
    CHECK(after(std::vector(100, 5.0)) == after({5}));
    CHECK(std::abs(after({1, 5}) - after({5})) < 0.35 * (after({5}) - after({1})));
  }
}

TEST_CASE("a rating outside the range is refused by the setting's name") {
  const Cinema cinema;
  for (const double rating : {-0.5, 10.5, 1.7e9, std::nan("")}) {
    const auto rejection = cinema.model->check({"ann", "x", rating});
    REQUIRE(rejection);
    CHECK(rejection->reason.find("range") != std::string::npos);
  }
  CHECK(!cinema.model->check({"ann", "x", 0}));
  CHECK(!cinema.model->check({"ann", "x", 10}));
  CHECK_THROWS_AS(Cinema(Json{{"range", {5, 1}}}), SettingsError);
}

TEST_CASE("stars and percentages are learned alike") {
  auto events = testing::made_up(kind(), {.events = 5000});
  Cinema stars(Json{{"range", {1, 5}}});
  testing::learn_all(*stars.model, events, false);
  for (testing::OwnedEvent& event : events) event.value = 25 * (event.value - 1);
  Cinema percentages(Json{{"range", {0, 100}}});
  testing::learn_all(*percentages.model, events, false);
  CHECK(percentages.mean("model") / 625 == doctest::Approx(stars.mean("model")).epsilon(1e-3));
}

TEST_CASE("no accepted rating, time or setting leads to an answer outside the range") {
  constexpr std::array kRatings{-1e12, 1e12, 0.0, 1e-300, 3.0, 3.0, 3.0};
  constexpr std::array<std::int64_t, 4> kTimesMs{-62'135'596'800'000, 0, 1'700'000'000'000,
                                                 1'700'000'000'001};
  const Json wild = {{"bias_rate", 10}, {"factor_rate", 10}, {"bias_penalty", 1}};
  for (Json settings : {Json{{"method", "kalman"}, {"lists", "sequence"}}, Json{{"method", "sgd"}},
                        Json{{"method", "temporal"}, {"factor_drift_rate", 100}}}) {
    const bool takes_rates = settings["method"] != "kalman";
    if (takes_rates) settings.update(wild);
    settings.update({{"range", {-1e12, 1e12}}, {"publish_top", 2}});
    Cinema cinema(settings);
    Random random(1);
    for (int count = 0; count < 5000; ++count) {
      cinema.now_ms = kTimesMs[random.below(kTimesMs.size())];
      const Json record = cinema.rate(std::to_string(random.skewed(100)), std::to_string(random.skewed(300)),
                                      count < 100 ? 3 : kRatings[random.below(kRatings.size())]);
      REQUIRE(std::abs(record["predicted"].get<double>()) <= 1e12);
      REQUIRE(record.dump().find("null") == std::string::npos);
    }
    for (const QuerySpec& query : kind().queries) {
      Json arguments = Json::parse(query.example);
      for (const char* id : {"user", "item"}) {
        if (arguments.contains(id)) arguments[id] = 1;
      }
      Json answer = cinema.ask(query.name, arguments);
      answer.erase("next");
      CHECK(answer.dump().find("null") == std::string::npos);
    }
    CHECK((cinema.model->report().counters.at("repairs") > 0) == takes_rates);
  }
}

TEST_CASE("an erased user is a stranger, and so is the next owner of their place") {
  for (const std::string& method : kind().methods) {
    Cinema cinema(Json{{"method", method}, {"lists", "sequence"}});
    cinema.warm_up().model->forget("u1");
    CHECK(cinema.predict("u1", "m1") == cinema.predict("stranger", "m1"));
    CHECK(cinema.ask("recommend", {{"user", "u1"}}) == cinema.ask("recommend"));
    const double for_strangers = cinema.predict("stranger", "m1");
    CHECK(cinema.rate("heir", "m1", 3)["predicted"] == doctest::Approx(for_strangers).epsilon(1e-4));
    CHECK(cinema.list("recommend", {{"user", "heir"}, {"n", 1000}}).size() + 1 ==
          cinema.model->report().sizes.at("items"));
  }
}

TEST_CASE("at the memory limit one-offs are evicted, and their memory serves others") {
  constexpr std::size_t kLimit = 20'000'000;
  const std::int64_t before = page_balance_of_this_thread();
  Cinema cinema;
  cinema.model->limit_memory(kLimit);
  Outbox unwanted(false);
  for (int count = 0; count < 120'000; ++count) {
    const std::string id = std::to_string(count);
    const Event event{count < 60'000 ? id.c_str() : "regular", count < 60'000 ? "classic" : id.c_str(),
                      1.0 + count % 5};
    cinema.model->prefetch(event);
    cinema.model->learn(event, unwanted);
  }
  CHECK(page_balance_of_this_thread() - before < kLimit * 5 / 4);
  CHECK(cinema.ask("predict", {{"user", "regular"}, {"item", 119'999}})["known_item"] == true);
  CHECK(cinema.ask("predict", {{"user", "regular"}, {"item", 60'000}})["known_item"] == false);
  CHECK(cinema.model->report().sizes.at("users") == 1);
  CHECK(cinema.list("recommend", {{"user", "regular"}}) == std::vector<std::string>{"classic"});
  for (const std::string& film : cinema.list("recommend"))
    CHECK((film == "classic" || std::stoi(film) > 60'000));
}

TEST_CASE("looking ahead changes nothing, even at users and items that are about to be evicted") {
  const auto events = testing::made_up(kind(), {.keys = 50, .items = 50, .events = 3000});
  for (const std::string& method : kind().methods) {
    const auto state_after = [&](bool look_ahead) {
      Cinema cinema(Json{{"method", method}});
      cinema.model->limit_memory(4000);
      for (std::size_t i = 0; i + 6 < events.size(); ++i) {
        if (look_ahead) cinema.model->prefetch(events[i + 6].view());
        testing::learn_all(*cinema.model, {&events[i], 1});
      }
      return save_to_string(*cinema.model);
    };
    CHECK((state_after(true) == state_after(false)));
  }
}

}  // namespace freshet::ratings
