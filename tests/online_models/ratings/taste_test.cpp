#include <fmt/format.h>

#include "online_models/core/random.hpp"
#include "tests/online_models/ratings/cinema.hpp"

namespace freshet::ratings {
namespace {

constexpr Index kGenreCount = 6;
constexpr Index kFilmsOfGenre = 80;

std::string film_of(Index genre, Index number) { return fmt::format("{}-{}", genre, number); }
std::size_t count_of(Index genre, const Films& films) {
  return std::ranges::count(films, genre, [](const std::string& film) { return std::stoul(film); });
}

/// Users who each rate twelve films, most of them of one genre.
Cinema with_fans(const Json& settings = Json::object(), std::int64_t step_ms = 1000) {
  Cinema cinema(settings);
  Random random(7);
  for (Index user = 0; user < 900; ++user) {
    for (int rating = 0; rating < 12; ++rating) {
      cinema.now_ms += step_ms;
      const Index genre = random.below(8) == 0 ? random.below(kGenreCount) : user % kGenreCount;
      cinema.rate(fmt::format("u{}", user), film_of(genre, random.below(kFilmsOfGenre)), 3 + random.below(3));
    }
  }
  return cinema;
}

}  // namespace

TEST_CASE("by default a fan gets their genre, with the reason, also after a year away") {
  Cinema cinema = with_fans();
  cinema.describe("2-0", {{"title", "The First"}});
  cinema.rate("ann", "2-0", 5);
  const Json entry = cinema.ask("recommend", {{"user", "ann"}}).at("items").at(0);
  CHECK(entry.at("because") == "2-0");
  CHECK(entry.at("because_title") == "The First");
  for (Index number = 1; number < 7; ++number) cinema.rate("ann", film_of(2, number), 5);
  for (const std::int64_t away_ms : {0LL, 365 * 86'400'000LL}) {
    const Json answer = cinema.ask("recommend", {{"user", "ann"}, {"ts", cinema.now_ms + away_ms}});
    CHECK(answer.at("source") == "personal");
    CHECK(count_of(2, films_in(answer.at("items"))) >= 9);
  }
}

TEST_CASE("a disliked film counts against its like, for a user and for a visitor, also once changed") {
  Cinema cinema = with_fans();
  Json ratings = Json::array();
  for (const auto& [genre, rating] : {std::pair(1, 5), std::pair(4, 1)}) {
    for (Index number = 0; number < 4; ++number) {
      cinema.rate("ann", film_of(genre, number), rating);
      cinema.rate("bob", film_of(genre, number), 5);
      ratings.push_back({{"item", film_of(genre, number)}, {"rating", rating}});
    }
  }
  CHECK(count_of(4, cinema.list("recommend", {{"user", "bob"}})) >= 5);
  for (Index number = 0; number < 4; ++number) cinema.rate("bob", film_of(4, number), 1);
  for (const Json& arguments : {Json{{"user", "ann"}}, Json{{"user", "bob"}}, Json{{"ratings", ratings}}}) {
    INFO(arguments);
    const Films films = cinema.list("recommend", arguments);
    CHECK(count_of(4, films) <= 1);
    CHECK(count_of(1, films) >= 7);
  }
  for (Index number = 0; number < 4; ++number) cinema.rate("grump", film_of(4, number), 1);
  const Json answer = cinema.ask("recommend", {{"user", "grump"}});
  CHECK(answer.at("source") == "popular");
  CHECK(count_of(4, films_in(answer.at("items"))) <= 1);
}

TEST_CASE("one star is a dislike also where half of all ratings are, and three of five is none") {
  Cinema harsh;
  Random random(8);
  for (Index rating = 0; rating < 9000; ++rating) {
    const Index user = rating / 10;
    harsh.rate(std::to_string(user), film_of(user % kGenreCount, random.below(kFilmsOfGenre)),
               1 + 4 * random.below(2));
  }
  Cinema lenient = with_fans();
  for (Index number = 0; number < 4; ++number) {
    harsh.rate("ann", film_of(4, number), 1);
    lenient.rate("ann", film_of(4, number), 3);
  }
  CHECK(count_of(4, harsh.list("recommend", {{"user", "ann"}})) <= 1);
  CHECK(count_of(4, lenient.list("recommend", {{"user", "ann"}})) >= 8);
}

TEST_CASE("a run of dislikes leaves the list to what was liked before it") {
  Cinema cinema = with_fans();
  for (const int stars : {1, 2}) {
    const std::string user = std::to_string(stars);
    for (Index number = 0; number < 3; ++number) cinema.rate(user, film_of(1, number), 5);
    for (Index number = 0; number < 7; ++number) cinema.rate(user, film_of(4, number), stars);
    CHECK(count_of(1, cinema.list("recommend", {{"user", user}})) >= 9);
  }
}

TEST_CASE("after a year away, a lasting taste comes back beside the latest films") {
  Cinema cinema = with_fans();
  for (Index number = 0; number < 35; ++number)
    cinema.rate("ann", film_of(number < 30 ? 2 : 5, number), number < 30 ? 5 : 4);
  CHECK(count_of(5, cinema.list("recommend", {{"user", "ann"}})) >= 5);
  CHECK(count_of(
            2, cinema.list("recommend", {{"user", "ann"}, {"ts", cinema.now_ms + 365 * 86'400'000LL}})) >= 3);
}

TEST_CASE("ratings that come newest first still give personal lists and neighbours") {
  Cinema cinema = with_fans(Json::object(), -1000);
  CHECK(count_of(3, cinema.list("recommend", {{"user", "u3"}})) >= 8);
  CHECK(count_of(5, cinema.list("similar", {{"item", "5-5"}})) == 10);
}

TEST_CASE("trending lists are not called personal, and personal ones are seeded when switched on") {
  Cinema trending = with_fans({{"lists", "trending"}});
  CHECK(trending.ask("recommend", {{"user", "u3"}}).at("source") == "popular");
  Cinema seeded;
  load_from_string(*seeded.model, save_to_string(*trending.model));
  const Json answer = seeded.ask("recommend", {{"user", "u3"}});
  CHECK(answer.at("source") == "personal");
  CHECK(count_of(3, films_in(answer.at("items"))) >= 8);
  for (const Cinema* cinema : {&trending, &seeded})
    CHECK(count_of(5, cinema->list("similar", {{"item", "5-5"}})) == 10);
}

TEST_CASE("a film that one fan rated is no neighbour of that fan's others") {
  Cinema cinema = with_fans();
  for (Index number = 0; number < 20; ++number) {
    cinema.rate("collector", film_of(0, 0), 5);
    cinema.rate("collector", film_of(9, number), 5);
  }
  CHECK(count_of(0, cinema.list("similar", {{"item", "0-0"}})) == 10);
}

TEST_CASE(
    "a film with tags and no rating has neighbours, and gets its turn in the lists of its genre's fans") {
  Cinema cinema = with_fans();
  for (Index film = 0; film < kGenreCount * kFilmsOfGenre; ++film)
    cinema.describe(film_of(film % kGenreCount, film / kGenreCount),
                    {{"tags", {std::to_string(film % kGenreCount)}}});
  cinema.describe("1-new", {{"tags", {"1", "premiere"}}});
  CHECK(count_of(1, cinema.list("similar", {{"item", "1-new"}})) == 10);
  CHECK(cinema.list("recommend", {{"tag", "premiere"}}) == Films{"1-new"});
  CHECK(cinema.list("recommend", Json::parse(R"({"tag":"premiere","ratings":[{"item":"1-new","rating":1}]})"))
            .empty());
  std::array<int, kGenreCount> shown{};
  for (Index user = 0; user < 900; ++user)
    shown[user % kGenreCount] +=
        distinct(cinema.list("recommend", {{"user", fmt::format("u{}", user)}})).contains("1-new") ? 1 : 0;
  CHECK(shown[1] >= 8);
  CHECK(shown[1] <= 40);
  CHECK(shown[0] + shown[2] + shown[3] + shown[4] + shown[5] <= shown[1]);

  const Films varied = cinema.list("recommend", {{"user", "u1"}, {"max_per_tag", 3}});
  CHECK(varied.size() == 10);
  CHECK(count_of(1, varied) == 3);
}

TEST_CASE("the report scores the lists that would have been given, beside popularity") {
  Cinema cinema;
  Random random(9);
  double hits = 0;
  double lists = 0;
  std::set<std::string> shown;
  std::set<std::pair<Index, std::string>> rated;
  for (int count = 0; count < 4000; ++count) {
    const Index user = random.below(300);
    const std::string name = std::to_string(user);
    const std::string film =
        film_of(user % kGenreCount, count < 480 ? count / kGenreCount : random.below(kFilmsOfGenre));
    if (!rated.emplace(user, film).second) continue;
    if (cinema.model->keys().find(name)) {
      const auto list = distinct(cinema.list("recommend", {{"user", name}}));
      shown.insert(list.begin(), list.end());
      hits += list.contains(film) ? 1 : 0;
      ++lists;
    }
    cinema.rate(name, film, 4);
  }
  CHECK(cinema.mean("model", Measure::hit_at_10) == doctest::Approx(hits / lists).epsilon(0.01));
  CHECK(cinema.mean("model", Measure::hit_at_10) > 2 * cinema.mean("popularity", Measure::hit_at_10));
  const auto items = static_cast<double>(cinema.model->report().sizes.at("items"));
  CHECK(cinema.mean("model", Measure::shown_at_10) ==
        doctest::Approx(static_cast<double>(shown.size()) / items).epsilon(0.01));
  CHECK(cinema.mean("popularity", Measure::shown_at_10) < cinema.mean("model", Measure::shown_at_10));
}

}  // namespace freshet::ratings
