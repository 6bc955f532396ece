#include <fmt/format.h>

#include "tests/online_models/traffic/feed.hpp"

namespace freshet::traffic {
namespace {

/// How many series got a forecast that only their full method could make.
int round_of_hour(Feed& feed, int hour, const char* prefix, int series) {
  for (int number = 0; number < series; ++number)
    feed.offer(kMondayMs + hour * kHourMs, office_traffic(hour), fmt::format("{}{}", prefix, number));
  return static_cast<int>(std::ranges::count_if(feed.published(), [](const Json& record) {
    return !record["forecast"].empty() &&
           std::abs(record["forecast"][0]["value"].get<double>() - record["value"].get<double>()) > 1;
  }));
}

}  // namespace

TEST_CASE("a series with under ten values takes at most 2 kB") {
  for (const Json& settings :
       {Json::object(), Json{{"method", "window"}}, by_minute("count"), by_minute("p95")}) {
    Feed feed(settings);
    for (int minute = 0; minute < 9; ++minute) {
      for (int series = 0; series < 1000; ++series)
        feed.offer(at_second(60 * minute), minute, fmt::format("s{}", series));
    }
    feed.flush();
    CHECK(feed.model().memory_bytes() <= 2'000'000);
    CHECK(save_to_string(feed.model()).size() <= 2'000'000);
  }
}

TEST_CASE("one-off names push out no established series") {
  Feed feed;
  feed.model().limit_memory(1'000'000);
  feed.learn_hours(0, 2000, office_traffic);
  const Json forecast = feed.forecast(24);
  for (int name = 0; name < 50'000; ++name)
    feed.offer(kMondayMs + 2000 * kHourMs, 1, fmt::format("once{}", name));
  CHECK(feed.counter("evictions") > 45'000);
  CHECK(feed.forecast(24) == forecast);
}

TEST_CASE("of more series than fit, those that do are served, and in time give way to their successors") {
  Feed roomy;
  for (int hour = 0; hour < 250; ++hour) round_of_hour(roomy, hour, "s", 1);
  Feed feed;
  feed.model().limit_memory(350 * roomy.model().memory_bytes());
  for (int hour = 0; hour < 250; ++hour) round_of_hour(feed, hour, "old", 460);
  CHECK(round_of_hour(feed, 250, "old", 460) > 320);
  CHECK(feed.model().keys().size() == 460);
  CHECK(feed.counter("cramped_values") > 0);
  for (int hour = 251; hour < 300; ++hour) round_of_hour(feed, hour, "new", 300);
  CHECK(round_of_hour(feed, 300, "new", 300) == 300);
}

TEST_CASE("a late hit for a series that was evicted adds to its slot, and replaces nothing") {
  Feed feed(by_minute("count"));
  for (int second = 0; second < 80; ++second) feed.offer(at_second(second), NAN);
  feed.model().limit_memory(0);
  feed.offer(at_second(80), NAN);
  feed.model().limit_memory(1'000'000);
  feed.offer(at_second(1), NAN);
  const auto records = feed.flush();
  CHECK(values_of(records) == std::vector<double>{60, 21, 1});
  CHECK((records[2]["evicted"] == true && records[2]["id"] != records[0]["id"]));
}

TEST_CASE("an evicted series' open slots are published") {
  Feed feed(by_minute("count"));
  feed.model().limit_memory(300'000);
  Random random(2);
  for (int hit = 0; hit < 60'000; ++hit)
    REQUIRE(feed.offer(at_second(hit / 50), NAN, fmt::format("s{}", random.below(600))) == "");
  std::map<std::string, double> by_id;
  for (const Json& record : feed.flush()) REQUIRE(by_id.emplace(record["id"], record["value"]).second);
  double sum = 0;
  for (const auto& entry : by_id) sum += entry.second;
  CHECK(sum == 60'000);
  CHECK(feed.counter("evictions") > 1000);
}

}  // namespace freshet::traffic
