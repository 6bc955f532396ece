#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {

constexpr std::int64_t kYearMs = 365 * 86'400'000LL;

TEST_CASE("a withdrawn rating is as good as never given") {
  for (const std::string& method : kind().methods) {
    INFO(method);
    Cinema cinema(Json{{"method", method}});
    cinema.warm_up();
    for (const char* film : {"m2", "m3", "m4"}) cinema.rate("ann", film, 4);
    const double before = cinema.predict("ann", "m1");
    const auto ratings_before = cinema.model->report().sizes.at("ratings");
    const auto is_listed = [&] {
      return distinct(cinema.list("recommend", {{"user", "ann"}, {"n", 1000}})).contains("m1");
    };
    cinema.rate("ann", "m1", 1);
    const double moved = cinema.predict("ann", "m1");
    CHECK(!is_listed());

    const Json record = cinema.withdraw("ann", "m1");
    CHECK(record.at("withdrawn") == true);
    CHECK(!record.contains("rating"));
    CHECK(is_listed());
    CHECK(std::abs(cinema.predict("ann", "m1") - before) < 0.25 * std::abs(moved - before));
    CHECK(cinema.model->report().sizes.at("ratings") == ratings_before);
    cinema.withdraw("ann", "m1");
    CHECK(cinema.model->report().counters.at("withdrawn_ratings") == 1);
    cinema.rate("ann", "m1", 5);
    CHECK(!is_listed());
  }
}

TEST_CASE("withdrawn ratings do not trend, and make no item known") {
  Cinema cinema;
  cinema.warm_up().rate("bob", "flip", 4);
  for (int turn = 0; turn < 800; ++turn) {
    cinema.rate("ann", "flip", 5);
    cinema.withdraw("ann", "flip");
  }
  CHECK(!distinct(cinema.list("recommend")).contains("flip"));
  CHECK(!distinct(cinema.list("recommend", {{"user", "u1"}})).contains("flip"));
  CHECK(cinema.withdraw("ann", "ghost").at("item") == "ghost");
  CHECK(cinema.ask("predict", {{"user", "ann"}, {"item", "ghost"}}).at("known_item") == false);
}

TEST_CASE("a user who has withdrawn all has no personal list") {
  Cinema cinema;
  cinema.warm_up().rate("ann", "m1", 5);
  CHECK(cinema.ask("recommend", {{"user", "ann"}}).at("source") == "personal");
  cinema.withdraw("ann", "m1");
  CHECK(cinema.ask("recommend", {{"user", "ann"}}).at("source") == "popular");
}

TEST_CASE("of two ratings or withdrawals of one item, the later in event time wins, to the millisecond") {
  for (const std::int64_t earlier_ms : {std::int64_t{1}, 17 * kYearMs}) {
    Cinema cinema;
    cinema.warm_up().rate("ann", "m1", 5);
    cinema.withdraw("ann", "m2");
    const Json before = cinema.ask("recommend", {{"user", "ann"}, {"n", 1000}});
    const double predicted = cinema.predict("ann", "m1");
    cinema.now_ms -= earlier_ms;
    cinema.rate("ann", "m1", 1);
    cinema.withdraw("ann", "m1");
    cinema.rate("ann", "m2", 1);
    CHECK(cinema.predict("ann", "m1") == predicted);
    CHECK(cinema.ask("recommend", {{"user", "ann"}, {"n", 1000}}) == before);
    CHECK(cinema.model->report().counters.at("outdated_ratings") == 3);
    cinema.now_ms += earlier_ms;
    cinema.rate("ann", "m1", 1);
    CHECK(cinema.predict("ann", "m1") < predicted);
  }
}

TEST_CASE("old ratings that come late do not trend") {
  Cinema cinema;
  const auto trending = distinct(cinema.warm_up().list("recommend"));
  cinema.now_ms -= 17 * kYearMs;
  for (int fan = 0; fan < 5000; ++fan) cinema.rate("fan" + std::to_string(fan), "forgotten", 4);
  const Films after = cinema.list("recommend");
  CHECK(!distinct(after).contains("forgotten"));
  CHECK(std::ranges::count_if(after, [&](const std::string& film) { return trending.contains(film); }) >= 7);
  CHECK(!distinct(cinema.list("recommend", {{"user", "u1"}})).contains("forgotten"));
}

}  // namespace freshet::ratings
